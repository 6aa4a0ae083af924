"""The classes that are generated from source, driven from Java on each word size."""

import pytest

from rsbuild.bindings.java.classes import script_classes
from rsbuild.errors import InputError
from rsbuild.frontend.source.compile import compile_source
from tests.support.jvm import build_java, run_java

SCRIPT = """
#pragma version(1)
#pragma rs java_package_name(app)
#pragma rs reduce(total) accumulator(add)
#pragma rs reduce(spread) accumulator(count) combiner(merge)
typedef struct Inner { char tag; float3 place; } Inner;
typedef struct Outer { uchar new; rs_allocation held; Inner inner[2]; long last; } Outer;
typedef struct __attribute__((packed)) Tight { char a; int b; } Tight;
uint large = 4000000000u;
const float limit = 1.0f / 0.0f;
const uchar level = 200;
half small = 1.5f;
ushort3 lanes = {1, 2, 65535};
short table[9000] = {[8999] = -7};
Inner start = {3, {0.1f, 0.2f, 0.3f}};
rs_matrix2x2 matrix;
Outer one, *many;
Tight *tight;
rs_allocation out;

static void say(long v) { rsSetElementAt_long(out, v, 0); }
static long digest(Outer o) { return o.new + rsAllocationGetDimX(o.held) + (long)o.inner[1].place.z + o.last; }
void show_one() { say(digest(one)); }
void show_many(int n) { say(digest(many[n])); many[n].last = 1000; }
void show_tight() { say(tight[1].a + tight[1].b); }
void show_numbers() { say(large + lanes.z + table[5] + (long)matrix.m[3]); }
void mixed(uchar a, rs_allocation b, bool c, double2 final, Outer e) {
    say(a + rsAllocationGetDimX(b) + c + (long)final.y + digest(e));
}
void root(const int *in, int *result, const Inner *data) { *result = *in + data->tag; }
int RS_KERNEL sum(int a, uchar b) { return a + b; }
void RS_KERNEL mark(uint x) { say(x); }
static void add(uint *total, uint v) { *total += v; }
typedef uchar2 Counts[2];
static void count(Counts *c, float3 v) { (*c)[v.z > 0].y += 100; }
static void merge(Counts *c, const Counts *d) { for (int n = 0; n < 2; n++) (*c)[n] += (*d)[n]; }
"""
MAIN = """
package app;
import androidx.renderscript.*;

public class Main {
    static final RenderScript rs = RenderScript.create(null);
    static final Allocation out = Allocation.createSized(rs, Element.I64(rs), 1);

    static void print(Object... values) {
        System.out.println(java.util.Arrays.toString(values));
    }

    static long said() {
        long[] value = new long[1];
        out.copyTo(value);
        return value[0];
    }

    public static void main(String[] arguments) {
        ScriptC_AllKinds s = new ScriptC_AllKinds(rs);
        s.set_out(out);
        print(s.get_large(), ScriptC_AllKinds.const_limit, ScriptC_AllKinds.const_level, s.get_small());
        print(s.get_lanes().z, s.get_table()[8999], s.get_start().tag, s.get_start().place.z, s.get_matrix());

        short[] table = s.get_table();
        table[5] = 20;
        s.set_table(table);
        s.set_large(300);
        s.set_lanes(new Int3(0, 0, 50000));
        s.set_matrix(new Matrix2f());
        s.invoke_show_numbers();
        print(said());

        Allocation ints = Allocation.createSized(rs, Element.I32(rs), 30);
        ScriptField_Outer.Item item = new ScriptField_Outer.Item();
        item.new_ = 200;
        item.held = ints;
        item.inner[1].place.z = 4;
        item.last = 1L << 40;
        s.set_one(item);
        s.invoke_show_one();
        print(said() - (1L << 40));
        s.invoke_mixed((short) 255, ints, true, new Double2(0, 7), item);
        print(said() - (1L << 40));

        ScriptField_Outer many = new ScriptField_Outer(rs, 3);
        many.set(item, 2, false);
        many.copyAll();
        s.bind_many(many);
        s.invoke_show_many(2);
        many.set_new(2, (short) 1, true);  // and the script's own write to `last` stays
        s.invoke_show_many(2);
        long kept = said();
        many.set_last(2, 5, true);
        s.invoke_show_many(2);
        print(kept, said(), many.get_new(2));

        ScriptField_Tight tight = new ScriptField_Tight(rs, 2);
        tight.set_a(1, (byte) 2, false);
        tight.set_b(1, 70000, false);
        tight.copyAll();
        s.bind_tight(tight);
        s.invoke_show_tight();
        print(said(), ScriptField_Tight.Item.sizeof);

        Allocation bytes = Allocation.createSized(rs, Element.U8(rs), 30);
        s.forEach_root(ints, ints, s.get_start());
        s.forEach_sum(ints, bytes, ints);
        s.forEach_mark(new Script.LaunchOptions().setX(6, 7));
        int[] cells = new int[30];
        ints.copyTo(cells);
        print(cells[29], said());

        Short2[] spread = s.reduce_spread(new float[] {0, 0, 1, 0, 0, -1, 0, 0, 1}).get();
        print(s.reduce_total(new int[] {-2, 1}).get(), spread[0].y, spread[1].y);

        for (Allocation wrong : new Allocation[] {ints, Allocation.createSized(rs, Element.U8(rs), 31)}) {
            try {
                s.forEach_sum(ints, wrong, ints);
            } catch (RSRuntimeException refusal) {
                print(refusal.getMessage());
            }
        }
    }
}
"""
PRINTED = """\
[4000000000, Infinity, 200, 15872]
[65535, -7, 3, 0.3, null]
[50321]
[234]
[527]
[1035, 40, 1]
[70002, 5]
[3, 6]
[4294967295, 100, 200]
[Type mismatch with U8: ain_b has other elements]
[Dimension mismatch between ain_a and ain_b]
"""


@pytest.mark.parametrize("target", ["host", "x86"])
def test_every_kind_of_member(target):
    assert run_java(build_java({"All-Kinds.rs": SCRIPT}, target), MAIN, target) == PRINTED


@pytest.mark.parametrize("pragma", ["", "#pragma rs java_package_name(my.package)"])
def test_the_package_must_be_one_that_java_accepts(tmp_path, pragma):
    (tmp_path / "a.rs").write_text(f"{pragma}\nint n;\n")
    compiled = compile_source(tmp_path / "a.rs", (32, 64))
    with pytest.raises(InputError, match="package"):
        script_classes(compiled[32].info, compiled[64].info, "a")
