"""Writes `ScriptField_NAME`: an allocation of one of a script's structs, and a Java copy of its items."""

from __future__ import annotations

from rsbuild.bindings.java.packer_calls import PACKER, alignment_of, pack, packer_of, plus
from rsbuild.bindings.java.script_types import field_class, is_handle, is_primitive, java_type, new_element
from rsbuild.bindings.java.source_text import Lines, block, by_word_size, either, identifier, method
from rsbuild.model.script import DataType, Parameter

_PADDING = "#rs_padding_"  # Element hides the fields whose names start so
_MEMBERS = """
private Item[] items;

private CLASS(RenderScript rs) {
    mElement = createElement(rs);
}

public CLASS(RenderScript rs, int count) {
    this(rs);
    init(rs, count);
}

public CLASS(RenderScript rs, int count, int usages) {
    this(rs);
    init(rs, count, usages);
}

public static CLASS create1D(RenderScript rs, int dimX) {
    return create1D(rs, dimX, Allocation.USAGE_SCRIPT);
}

public static CLASS create1D(RenderScript rs, int dimX, int usages) {
    return createCustom(rs, createTypeBuilder(rs).setX(dimX), usages);
}

public static CLASS create2D(RenderScript rs, int dimX, int dimY) {
    return create2D(rs, dimX, dimY, Allocation.USAGE_SCRIPT);
}

public static CLASS create2D(RenderScript rs, int dimX, int dimY, int usages) {
    return createCustom(rs, createTypeBuilder(rs).setX(dimX).setY(dimY), usages);
}

public static Type.Builder createTypeBuilder(RenderScript rs) {
    return new Type.Builder(rs, createElement(rs));
}

public static CLASS createCustom(RenderScript rs, Type.Builder builder, int usages) {
    CLASS made = new CLASS(rs);
    Type type = builder.create();
    if (!type.getElement().isCompatible(made.mElement)) {
        throw new RSIllegalArgumentException("The builder's element is not that of CLASS");
    }
    made.mAllocation = Allocation.createTyped(rs, type, usages);
    return made;
}

private Item[] items() {
    if (items == null) items = new Item[getType().getCount()];
    return items;
}

private Item item(int index) {
    if (items()[index] == null) items[index] = new Item();
    return items[index];
}

private void copy(int first, int count) {
    FieldPacker packer = new FieldPacker(count * Item.sizeof);
    for (int n = 0; n < count; n++) pack(item(first + n), packer, n * Item.sizeof);
    packer.reset(count * Item.sizeof);
    mAllocation.setFromFieldPacker(first, packer);
}

public synchronized void set(Item item, int index, boolean copyNow) {
    items()[index] = item;
    if (copyNow) copy(index, 1);
}

public synchronized Item get(int index) {
    return items == null ? null : items[index];
}

public synchronized void copyAll() {
    copy(0, items().length);
}

public synchronized void resize(int newSize) {
    mAllocation.resize(newSize);
    if (items != null) items = java.util.Arrays.copyOf(items, newSize);
}"""


def write_field_class(narrow: DataType, wide: DataType) -> Lines:
    """The two are the struct's layouts on 32-bit and on 64-bit."""
    name = field_class(narrow)
    members = [
        *_item_class(narrow, either(narrow.size, wide.size)),
        *method("public static Element createElement(RenderScript rs)", *_create_element(narrow, wide)),
        *method(f"static void pack(Item $item, FieldPacker {PACKER}, int $at)", *by_word_size(_pack, narrow, wide)),
        *_MEMBERS.replace("CLASS", name).split("\n"),
    ]
    components = zip(_components(narrow), _components(wide), strict=True)
    for field, wide_field, component in zip(narrow.fields, wide.fields, components, strict=True):
        members += _accessors(field, wide_field, either(*component))
    return block(f"public class {name} extends Script.FieldBase", members)


def _item_class(struct: DataType, size: str) -> Lines:
    fields = [f"{java_type(field.type)} {identifier(field.name)};" for field in struct.fields]
    filling = [line for field in struct.fields for line in _start_empty(identifier(field.name), field.type)]
    members = [f"public static final int sizeof = {size};", "", *fields, *method("Item()", *filling)]
    return block("public static class Item", members)


def _start_empty(target: str, type: DataType) -> Lines:
    if type.count:
        item = type.item
        each = [f"for (int $n = 0; $n < {type.count}; $n++) {line}" for line in _start_empty(f"{target}[$n]", item)]
        return [f"{target} = new {java_type(item)}[{type.count}];", *each]
    return [] if is_primitive(type) or is_handle(type) else [f"{target} = new {java_type(type)}();"]


def _gaps(struct: DataType) -> list[int]:
    """The bytes of padding after each field."""
    ends = [*(field.offset for field in struct.fields[1:]), struct.size]
    return [end - field.offset - field.type.size for field, end in zip(struct.fields, ends, strict=True)]


def _components(struct: DataType) -> list[int]:
    """The number of each field in the struct's Element, where each gap is a field too."""
    gaps = _gaps(struct)
    return [position + sum(map(bool, gaps[:position])) for position in range(len(gaps))]


def _create_element(narrow: DataType, wide: DataType) -> Lines:
    def add_fields(struct: DataType) -> Lines:
        lines = []
        for number, (field, gap) in enumerate(zip(struct.fields, _gaps(struct), strict=True)):
            lines.append(f'builder.add({new_element(field.type)}, "{field.name}", {field.type.count or 1});')
            if gap:
                lines.append(f'builder.add(Element.U8(rs), "{_PADDING}{number}", {gap});')
        return lines

    builder = "Element.Builder builder = new Element.Builder(rs);"
    return [builder, *by_word_size(add_fields, narrow, wide), "return builder.create();"]


def _pack(struct: DataType) -> Lines:
    lines = []
    for field in struct.fields:
        alignment = alignment_of(field.type)
        aligned = field.offset % alignment == 0 and struct.size % alignment == 0
        lines += pack(f"$item.{identifier(field.name)}", field.type, plus("$at", field.offset), aligned=aligned)
    return lines


def _accessors(field: Parameter, wide: Parameter, component: str) -> Lines:
    """A setter copies just its own field, so what the script has written to the others stays."""
    type, member = java_type(field.type), identifier(field.name)
    unset = "false" if type == "boolean" else "0" if is_primitive(field.type) else "null"
    return [
        *method(
            f"public synchronized void set_{field.name}(int index, {type} v, boolean copyNow)",
            f"item(index).{member} = v;",
            "if (!copyNow) return;",
            *packer_of("v", field.type, wide.type),
            f"mAllocation.setFromFieldPacker(index, {component}, {PACKER});",
        ),
        *method(
            f"public synchronized {type} get_{field.name}(int index)",
            f"return get(index) == null ? {unset} : items[index].{member};",
        ),
    ]
