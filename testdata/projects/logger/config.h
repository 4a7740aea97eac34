#pragma once

/* How many records to log. */
#define ROUNDS 12
