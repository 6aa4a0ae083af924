#pragma version(1)
#pragma rs java_package_name(demo)

int offset;
long wide;
float gain;
double precise;
bool enabled;
char small;
int *bound;
rs_allocation table;
rs_element none;

int RS_KERNEL add(int in) { return in + offset; }
int RS_KERNEL twice(int in) { return 2 * in; }
int RS_KERNEL addTable(int in, uint32_t x) { return in + rsGetElementAt_int(table, x); }
int RS_KERNEL sum(int a, int b) { return a + b; }
int RS_KERNEL place(uint32_t x, uint32_t y) { return 10 * y + x; }
void RS_KERNEL mark(uint32_t x) { bound[x] = 1; }

#pragma rs reduce(total) accumulator(addUp)
static void addUp(int *sum, int value) { *sum += value; }

void setOffset(int first, float second) { offset = first + second; }

void announce(int id, int count) {
    for (int n = 0; n < count; n++) rsSendToClientBlocking(id, &n, sizeof n);
}

void copyOutside() { rsAllocationCopy1DRange(table, 1000, 0, 1000, table, 0, 0); }

void __attribute__((overloadable)) take(uchar value) { offset = value; }
void __attribute__((overloadable)) take(short value) { offset = -value; }

void relay(rs_allocation camera, rs_allocation screen) {
    rsAllocationIoReceive(camera);
    rsSetElementAt_uchar4(screen, rsGetElementAt_uchar4(camera, 0, 0), 0, 0);
    rsAllocationIoSend(screen);
    rsSetElementAt_uchar4(screen, 0, 0, 0);
}
