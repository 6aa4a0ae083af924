// Barriers in each kind of place. `l` is the work-item's number in its group, and `n` the group's size.
#define ITEM int l = get_local_id(0), n = get_local_size(0), g = get_global_id(0)

static int from_neighbour(local int *s, int value) {
    int l = get_local_id(0);
    SYNC();
    s[l] = value;
    SYNC();
    return s[(l + 1) % get_local_size(0)];
}

__attribute__((noinline)) int twice_removed(local int *s, int value) { return from_neighbour(s, from_neighbour(s, value)); }

kernel void in_callees(global int *restrict data, local int *s) {
    data[get_global_id(0)] = twice_removed(s, data[get_global_id(0)]);
}

kernel void calls_a_kernel(global int *data, local int *s) {
    in_callees(data, s);
    in_callees(data, s);
}

kernel void several_back_edges(global int *data, local int *s) {
    ITEM, v = data[g], i = 0;
    while (i < 6) {
        v = from_neighbour(s, v);
        i++;
        if (i & 1) continue;
        if (l & 1) { v += i; continue; }
        v *= 2;
    }
    data[g] = v;
}

kernel void in_a_switch(global int *data, local int *s) {
    ITEM, v = data[g];
    switch (get_group_id(0) % 3) {
    case 0: v = from_neighbour(s, v);
    case 1: v = from_neighbour(s, v) + 1; break;
    default: v = -v;
    }
    data[g] = v;
}

kernel void nested_loops(global int *data, local int *s) {
    ITEM, v = data[g];
    for (int i = 0; i <= get_group_id(0); i++)
        for (int j = 0; j < i; j++) v = from_neighbour(s, v) + j;
    data[g] = v;
}

// The loop's bound is the same for all, but nothing in the code shows it.
kernel void hidden_agreement(global int *data, local int *s) {
    ITEM, v = data[g];
    s[l] = 3;
    SYNC();
    for (int left = s[n - 1 - l]; left; left--) v = from_neighbour(s, v) + left;
    data[g] = v;
}

kernel void own_counters(global int *data, local int *s) {
    ITEM, v = 0, position = l;
    global int *p = data + g;
    for (int i = 0; i < get_num_groups(0) - 1; i++, position += n, p += 1 - i % 2 * 2) v += from_neighbour(s, position);
    data[g] = v + (p - data);
}

kernel void kept_values(global int *data, local int *s) {
    ITEM, v = data[g], table[5];
    float3 f = (float3)(v, v + 1, v + 2);
    long big = (long)v << 33;
    char small = v;
    bool odd = v & 1;
    int4 mask = (int4)(v) > (int4)(10, 30, 50, 70);
    local int *p = odd ? s : s + n - 1;
    int *q = &table[v % 5];
    for (int i = 0; i < 5; i++) table[i] = v * i;
    int other = from_neighbour(s, v);
    data[g] = f[other % 3] + (big >> 32) + small + odd + mask[other & 3] + *p + *q + table[other % 5];
}

kernel void through_global_memory(global int *restrict data, local int *s) {
    ITEM, v = data[g];
    data[g] = v + 1;
    SYNC();
    v = data[g - l + n - 1 - l];
    SYNC();
    data[g] = v;
}

kernel void group_copies(global int *data, local int *s) {
    ITEM;
    event_t event = async_work_group_copy(s, data + g - l, n, 0);
    wait_group_events(1, &event);
    int v = s[n - 1 - l];
    SYNC();
    s[l] = v;
    SYNC();
    event = async_work_group_strided_copy(data + g - l, s, (n + 1) / 2, 2, 0);
    wait_group_events(1, &event);
}

// What follows is misuse, which OpenCL leaves undefined. Each work-item must still run to its end.

kernel void misuse_uneven_loop(global int *data, local int *s) {
    ITEM, v = data[g];
    for (int i = 0; i < l % 5; i++) { SYNC(); v += i; }
    SYNC();
    data[g] = v;
}

kernel void misuse_two_barriers(global int *data, local int *s) {
    ITEM, v = data[g];
    for (int i = 0; i < 4; i++) {
        if ((l + i) % 3) { SYNC(); v += i; } else { v *= 2; SYNC(); SYNC(); }
    }
    data[g] = v;
}

kernel void misuse_waiting_for_a_flag(global int *data, local int *s) {
    ITEM;
    s[0] = 0;
    SYNC();
    if (l < n - 1) {
        while (!s[0]) SYNC();
    } else {
        for (int i = 0; i < data[g] % 3 + 2; i++) SYNC();
        s[0] = 7;
    }
    data[g] = s[0];
}

kernel void misuse_leaving_a_loop(global int *data, local int *s) {
    ITEM;
    for (int i = 0;; i++) {
        if (i == l % 4) return;
        SYNC();
        data[g] += i + 1;
    }
}

// The launch's geometry, with constant axes and with a variable one.

kernel void geometry(global uint *out, uint axis) {
    size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
    out += 8 * (((get_global_id(2) - get_global_offset(2)) * get_global_size(1) + y) * get_global_size(0) + x);
    out[0] = get_global_id(axis), out[1] = get_local_id(axis), out[2] = get_group_id(axis);
    out[3] = get_global_size(axis), out[4] = get_local_size(axis), out[5] = get_num_groups(axis);
    out[6] = get_global_offset(axis), out[7] = get_work_dim() + get_local_size(3) * 10 + get_global_id(3);
}

#define REVERSE_BLOCK \
    size_t own = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0); \
    data += (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0); \
    int kept = s[own] = *data; \
    SYNC(); \
    *data = 1000 * kept + s[get_local_size(0) * get_local_size(1) * get_local_size(2) - 1 - own];

kernel void reverse_block(global int *data, local int *s) { REVERSE_BLOCK }

__attribute__((reqd_work_group_size(12, 3, 2))) kernel void reverse_fixed_block(global int *data) {
    local int s[72];
    REVERSE_BLOCK
}

typedef struct { char tag; double weight; short pair[2]; } record;
constant int primes[] = {2, 3, 5, 7};

kernel void arguments(global double *out, char c, ushort u, long big, float3 f, record r, double d, constant int *table,
                      global int *absent, local char *bytes, local long4 *wide) {
    int l = get_local_id(0);
    r.pair[l & 1] += l;
    bytes[l] = l, wide[l] = (long4)(big);
    SYNC();
    out[l] = c + u + wide[3 - l].w + bytes[3 - l] + f.x * f.z + r.tag * r.weight + r.pair[l & 1] + d + table[l] * primes[l] +
             !absent + (size_t)wide % 32;
}
