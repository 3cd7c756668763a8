/* A command backend for the kernels in kernels.h. It reads case.txt, and needs no model parser.

       cc -O2 -o runner runner.c
       refops run -b command:tflite --command ./runner --valid-only --op sum --op mean

   The files are little-endian, and so is the machine that this example assumes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

enum { RAN = 0, BROKEN = 1, UNSUPPORTED = 77, MAX_RANK = 32 };

static const char *folder;

static void require(int condition, const char *what) {
    if (condition) return;
    fprintf(stderr, "runner: cannot %s\n", what);
    exit(BROKEN);
}

static FILE *open_file(const char *name, const char *mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, mode);
    require(file != NULL, "open a file of the case");
    return file;
}

/* Copies the words after `key` on its first line in case.txt. Returns 0 if there is none. */
static int field(const char *key, char words[1024]) {
    FILE *file = open_file("case.txt", "r");
    const size_t length = strlen(key);
    char line[1024];
    int found = 0;
    while (!found && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = 0;
        found = !strncmp(line, key, length) && (line[length] == ' ' || !line[length]);
    }
    fclose(file);
    strcpy(words, found && line[length] ? line + length + 1 : "");
    return found;
}

static size_t numbers(char *words, int32_t values[MAX_RANK]) {
    size_t n = 0;
    while (*words && n < MAX_RANK) values[n++] = (int32_t)strtol(words, &words, 10);
    return n;
}

static int quantization(const char *key, float *scale, int *zero_point) {
    char words[1024];
    return field(key, words) && sscanf(words, "%f %d", scale, zero_point) == 2;
}

int main(int argc, char **argv) {
    require(argc == 2, "run without a case's folder");
    folder = argv[1];

    char op[1024], input[1024], axes_text[1024];
    float x_scale = 1, y_scale = 1;
    int x_zero = 0, y_zero = 0;
    require(field("op", op) && field("input", input), "read case.txt");
    const int quantized = quantization("input_quant", &x_scale, &x_zero) &&
                          quantization("output_quant", &y_scale, &y_zero);
    const int is_sum = !strcmp(op, "reduce_sum") && !strncmp(input, "float32", 7);
    const int is_mean = !strcmp(op, "reduce_mean") && !strncmp(input, "int8", 4) && quantized;
    if (!(is_sum || is_mean) || !field("axes", axes_text)) {
        puts("only float32 sum and quantized int8 mean, of valid models");
        return UNSUPPORTED;
    }

    int32_t shape[MAX_RANK], axes[MAX_RANK];
    reduction r = {numbers(input + strcspn(input, " "), shape), shape, 0};
    for (size_t i = numbers(axes_text, axes); i-- > 0;) r.reduced |= (uint32_t)1 << axes[i];

    const size_t width = is_sum ? sizeof(float) : 1;
    const size_t outputs = count(r, 0), inputs = outputs * count(r, 1);
    void *x = malloc(inputs * width + 1), *y = malloc(outputs * width + 1);
    require(x && y, "allocate the tensors");
    FILE *file = open_file("input_0.bin", "rb");
    require(fread(x, width, inputs, file) == inputs && !fclose(file), "read the input");

    if (is_sum) sum_float32(r, x, y);
    else mean_int8(r, x, x_scale, x_zero, y, y_scale, y_zero);

    file = open_file("result_0.bin", "wb");
    require(fwrite(y, width, outputs, file) == outputs && !fclose(file), "write the result");
    free(x);
    free(y);
    return RAN;
}
