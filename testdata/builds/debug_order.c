// clang-22 --target=thumbv7em-none-eabi -Oz
// With -g, the debug information of these stores depends on an order that LLVM's text does not keep.
struct request { void *device; int command; int retries; int *reply; _Bool is_urgent; };
void submit(struct request *, void *);
int poll(void *device, int *reply) {
    struct request request = {.device = device, .command = 5, .retries = 2, .reply = reply};
    submit(&request, device);
    if (*reply) {
        request.command = 6;
        submit(&request, reply);
    }
    return *reply;
}
