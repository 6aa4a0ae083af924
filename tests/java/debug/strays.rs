#pragma version(1)
#pragma rs java_package_name(demo)

rs_allocation cells, optional;
bool wanted;
static int calls = 10;
int found;

void get(int x, int y) { found = rsGetElementAt_int(cells, x, y); }
void set(int x, int y, int z) { rsSetElementAt_int(cells, -1, x, y, z); }
void setThroughPointer(int x, int y) { *(int *)rsGetElementAt(cells, x, y) = -1; }
void setUntyped(int x, int y) { rsSetElementAt(cells, &calls, x, y); }
void storeRun(int x) { rsAllocationVStoreX_int3(cells, -1, x, 0); }
void getWide() { found = rsGetElementAt_long(cells, 0, 0); }
void measure() { if (wanted) found = rsAllocationGetDimX(optional); }
void halve() { found = sqrt(convert_half3((float3)found)).z; }
void count() { found = ++calls; }

int RS_KERNEL shift(uint32_t x, uint32_t y) { return rsGetElementAt_int(cells, x + wanted, y) * sqrt(4.f); }
