#pragma version(1)
#pragma rs java_package_name(example.natives)

int factor = 2;

void root(const int *in, int *out) { *out = *in * factor; }
