/* A self-test for a board: the exported cases on two bare kernels, with no heap and no files.

       refops export --c . --op sum --op mean --dtype float32 --dtype int8 --format tflite \
           --valid-only --max-elements 256
       cc -std=c99 -O2 -o self_test self_test.c */
#include <stdio.h> /* for printf, which stands for the board's log */
#include <string.h>

#define REFOPS_NO_MODELS
#include "refops_cases.h"

#include "../command/kernels.h"

static union {
    float float32[REFOPS_MAX_OUTPUT_BYTES / sizeof(float) + 1];
    int8_t int8[REFOPS_MAX_OUTPUT_BYTES];
} y;

/* Returns 0 if there is no kernel for the case. */
static int run(const refops_case *c) {
    const refops_tensor *x = &c->inputs[0];
    reduction r = {x->rank, x->shape, 0};
    for (size_t i = 0; i < c->axis_count; i++) r.reduced |= (uint32_t)1 << c->axes[i];

    if (!strcmp(c->op, "reduce_sum") && x->dtype == REFOPS_FLOAT32)
        sum_float32(r, (const float *)x->data, y.float32);
    else if (!strcmp(c->op, "reduce_mean") && x->dtype == REFOPS_INT8 && c->quantized)
        mean_int8(r, (const int8_t *)x->data, c->input_quant.scale, c->input_quant.zero_point,
                  y.int8, c->output_quant.scale, c->output_quant.zero_point);
    else
        return 0;
    return 1;
}

int main(void) {
    unsigned counts[3] = {0, 0, 0};
    for (size_t i = 0; i < REFOPS_CASE_COUNT; i++) {
        const refops_case *c = refops_cases[i];
        memset(&y, 0x5a, sizeof y); /* so that an output that is never written cannot pass */
        if (c->must_refuse || !run(c)) continue;

        /* A bare kernel is told its output's type and shape. A runtime would give its own. */
        refops_tensor got = c->outputs[0].value;
        got.data = &y;
        const refops_verdict verdict = refops_check(c, &got, 1);
        if (verdict == REFOPS_FAIL)
            printf("FAIL %s at byte %ld\n", c->id, refops_first_wrong(c, 0, &y));
        counts[verdict]++;
    }
    printf("%u passed, %u differ, %u failed\n", counts[REFOPS_PASS], counts[REFOPS_DIFFERS],
           counts[REFOPS_FAIL]);
    return counts[REFOPS_FAIL] || !counts[REFOPS_PASS]; /* running nothing is no success */
}
