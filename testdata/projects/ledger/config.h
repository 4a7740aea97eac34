#pragma once

/* How many entries to post. */
#define ROUNDS 12
