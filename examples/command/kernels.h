/* Two small kernels to test: a float32 sum and a quantized int8 mean. */
#ifndef KERNELS_H
#define KERNELS_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t rank;
    const int32_t *shape;
    uint32_t reduced; /* one bit for each axis */
} reduction;

/* The number of terms in each sum, or else the number of sums. */
static size_t count(reduction r, uint32_t of_terms) {
    size_t n = 1;
    for (size_t axis = 0; axis < r.rank; axis++)
        if ((r.reduced >> axis & 1) == of_terms) n *= (size_t)r.shape[axis];
    return n;
}

/* Where in the input a term of an output is. */
static size_t offset(reduction r, size_t output, size_t term) {
    size_t place = 0, stride = 1;
    for (size_t axis = r.rank; axis-- > 0;) {
        size_t length = (size_t)r.shape[axis], *index = r.reduced >> axis & 1 ? &term : &output;
        place += *index % length * stride;
        *index /= length;
        stride *= length;
    }
    return place;
}

static void sum_float32(reduction r, const float *x, float *y) {
    const size_t outputs = count(r, 0), terms = count(r, 1);
    for (size_t i = 0; i < outputs; i++) {
        float sum = 0;
        for (size_t k = 0; k < terms; k++) sum += x[offset(r, i, k)];
        y[i] = sum;
    }
}

static void mean_int8(reduction r, const int8_t *x, float x_scale, int32_t x_zero, int8_t *y,
                      float y_scale, int32_t y_zero) {
    const size_t outputs = count(r, 0), terms = count(r, 1);
    for (size_t i = 0; i < outputs; i++) {
        int64_t sum = 0;
        for (size_t k = 0; k < terms; k++) sum += x[offset(r, i, k)] - x_zero;
        double mean = terms ? (double)sum * x_scale / y_scale / (double)terms : 0;
        if (mean > INT8_MAX - y_zero) mean = INT8_MAX - y_zero;
        if (mean < INT8_MIN - y_zero) mean = INT8_MIN - y_zero;
        y[i] = (int8_t)((int32_t)(mean < 0 ? mean - 0.5 : mean + 0.5) + y_zero);
    }
}

#endif
