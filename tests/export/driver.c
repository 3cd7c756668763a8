/* Judges the outputs on standard input with the exported checker, one verdict a line. */
#include <stdio.h>
#include <stdlib.h>

#include "refops_cases.h"

static void take(void *into, size_t bytes) {
    if (fread(into, 1, bytes, stdin) != bytes) exit(!feof(stdin));
}

static int32_t number(void) {
    int32_t value;
    take(&value, sizeof value);
    return value;
}

static void print_bytes(const void *data, size_t bytes) {
    if ((uintptr_t)data % 16) exit(1);
    for (size_t i = 0; i < bytes; i++) printf("%02x", ((const unsigned char *)data)[i]);
    printf("|");
}

static void print_case(const refops_case *c) {
    printf("%s|%s|", c->id, c->folder);
    print_bytes(c->model, c->model_bytes);
    for (size_t i = 0; i < c->input_count; i++) print_bytes(c->inputs[i].data, c->inputs[i].bytes);
    for (size_t i = 0; i < c->axis_count; i++) printf("%d ", (int)c->axes[i]);
    printf("|%d|%d|%a|%d|%a|%d\n", c->keepdims, c->last, (double)c->input_quant.scale,
           (int)c->input_quant.zero_point, (double)c->output_quant.scale,
           (int)c->output_quant.zero_point);
}

int main(void) {
    static unsigned char data[REFOPS_MAX_OUTPUT_BYTES + 1];
    static int32_t shapes[REFOPS_MAX_OUTPUTS][REFOPS_MAX_RANK + 1];
    static refops_tensor got[REFOPS_MAX_OUTPUTS];
    static const char *const verdicts[] = {"pass", "differs", "fail"};
    for (size_t i = 0; i < REFOPS_CASE_COUNT; i++) print_case(refops_cases[i]);
    for (;;) {
        const refops_case *c = refops_cases[number()];
        const int32_t count = number();
        unsigned char *unused = data + 1; /* outputs need no alignment */
        for (int32_t i = 0; i < count; i++) {
            const refops_dtype dtype = c->outputs[i].value.dtype;
            got[i].dtype = number() ? dtype : dtype == REFOPS_INT8 ? REFOPS_UINT8 : REFOPS_INT8;
            got[i].rank = (size_t)number();
            for (size_t axis = 0; axis < got[i].rank; axis++) shapes[i][axis] = number();
            got[i].shape = shapes[i];
            got[i].bytes = (size_t)number();
            got[i].data = unused;
            take(unused, got[i].bytes);
            unused += got[i].bytes;
        }
        puts(verdicts[count < 0 ? refops_check_refusal(c) : refops_check(c, got, (size_t)count)]);
    }
}
