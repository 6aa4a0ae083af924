#pragma version(1)
#pragma rs java_package_name(example.natives)

typedef struct Link { int weight; rs_allocation cells; } Link;

int bias = 5;
short narrow;
const int fixed = 3;
int *bound;
rs_allocation kept;
Link link;
rs_script other;
int found;
static int calls;
static rs_allocation hiddenCells;
static rs_script hiddenScript;

void init() { rsSendToClient(1); }
void root(const int *in, int *out) { *out = *in + bias; }
int RS_KERNEL add(int a, int b) { return a + b + bias; }
void RS_KERNEL mark(uint32_t x) { bound[x] = x; }
int RS_KERNEL relay(uint32_t y) { if (y == 0) rsForEach(other, kept, kept); return 0; }
uchar RS_KERNEL blue(uint32_t x, uint32_t y) { return rsGetElementAtYuv_uchar_U(kept, x, y); }

void count() { found = ++calls; }
void look() { found = rsGetElementAt_int(kept, 0); }
void follow(rs_allocation links, int at) {
    const Link *cell = rsGetElementAt(links, at);
    found = cell->weight * rsGetElementAt_int(cell->cells, 0) + rsGetElementAt_int(link.cells, 0);
}
void pass() { rsForEach(other, kept, kept); }
void say(int number) { rsSendToClient(7, &number, 3); }
void hour() {
    rs_time_t noon = 43200;
    rs_tm local;
    found = rsLocaltime(&local, &noon)->tm_hour;
}
void hide() {
    hiddenCells = kept;
    hiddenScript = other;
    rsClearObject(&kept);
    rsClearObject(&other);
}
void peek() { found = rsGetElementAt_int(hiddenCells, 0); }

static rs_script byRow[64];
int RS_KERNEL share(uint32_t x, uint32_t y) {
    rs_script own = other;
    if (x == 0) byRow[y] = own;
    return rsIsObject(own);
}

#pragma rs reduce(sum) accumulator(accumulate)
static void accumulate(int *total, int v) { *total += v; }
