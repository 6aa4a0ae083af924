package androidx.renderscript;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** What one cell of an {@link Allocation} holds: a number, a vector, a pixel, a matrix, an object or a struct. */
public class Element extends BaseObj {
    /** The type of one lane, or of the whole cell if it has no lanes. A struct has NONE. */
    public enum DataType {
        // GENERATED: data types

        final int number;
        private final int size; // 0 for an object, whose size depends on the ABI

        DataType(int number, int size) {
            this.number = number;
            this.size = size;
        }

        int size() {
            return isObject() ? FieldPacker.handleSize() : size;
        }

        boolean isObject() {
            return number >= RS_ELEMENT.number;
        }

        boolean isForGraphics() {
            return number > RS_SCRIPT.number;
        }

        boolean hasLanes() {
            return number >= FLOAT_16.number && number <= BOOLEAN.number;
        }
    }

    /** What the lanes of a pixel mean. All else is USER. */
    public enum DataKind {
        // GENERATED: data kinds

        final int number;

        DataKind(int number) {
            this.number = number;
        }

        int lanes() {
            return this == PIXEL_RGBA ? 4 : this == PIXEL_RGB ? 3 : this == PIXEL_LA ? 2 : 1;
        }
    }

    /** A member of a struct. Those whose names start with # are padding, which only the setters by number see. */
    static final class Field {
        final Element element;
        final String name;
        final int count;
        final int offset;

        Field(Element element, String name, int count, int offset) {
            this.element = element;
            this.name = name;
            this.count = count;
            this.offset = offset;
        }

        int size() {
            return element.size * count;
        }
    }

    final List<Field> fields;
    final List<Field> visibleFields;
    private final DataType type;
    private final DataKind kind;
    private final int lanes;
    private final int size;
    private final List<Object> identity = new ArrayList<>();

    private Element(int id, RenderScript rs, DataType type, DataKind kind, int lanes, int size, List<Field> fields) {
        super(id, rs);
        this.type = type;
        this.kind = kind;
        this.lanes = lanes;
        this.size = size;
        this.fields = fields;
        visibleFields = withoutPadding(fields);
        identity.addAll(Arrays.<Object>asList(type, kind, lanes));
        for (Field field : fields) {
            identity.addAll(Arrays.<Object>asList(field.element, field.name, field.count));
        }
    }

    private static Element create(RenderScript rs, DataType type, DataKind kind, int lanes) {
        rs.validate();
        int storedLanes = !type.hasLanes() ? 1 : lanes == 3 ? 4 : lanes;
        int size = type.size() * storedLanes;
        // There are no graphics objects, so to the runtime a handle of one is only bytes.
        int id = type.isForGraphics()
                ? newStruct(new ArrayList<Field>(), size)
                : Native.newElement(type.number, kind.number, lanes);
        return new Element(id, rs, type, kind, lanes, size, new ArrayList<Field>());
    }

    private static int newStruct(List<Field> fields, int size) {
        int count = fields.size();
        int[] ids = new int[count];
        int[] counts = new int[count];
        int[] offsets = new int[count];
        String[] names = new String[count];
        for (int i = 0; i < count; i++) {
            Field field = fields.get(i);
            ids[i] = field.element.id();
            names[i] = field.name;
            counts[i] = field.count;
            offsets[i] = field.offset;
        }
        return Native.newStruct(ids, names, counts, offsets, size);
    }

    private static List<Field> withoutPadding(List<Field> fields) {
        List<Field> visible = new ArrayList<>();
        for (Field field : fields) {
            if (!field.name.startsWith("#")) visible.add(field);
        }
        return visible;
    }

    /** The context's one copy. Apps do destroy these, so a destroyed one is made again. */
    private static Element predefined(RenderScript rs, String name, DataType type, DataKind kind, int lanes) {
        synchronized (rs.interned) {
            BaseObj known = rs.interned.get(name);
            if (known == null || known.isDestroyed()) {
                known = create(rs, type, kind, lanes);
                rs.interned.put(name, known);
            }
            return (Element) known;
        }
    }

    // GENERATED: predefined elements

    /** A vector of 2, 3 or 4 numbers. One of 3 takes the room of 4. */
    public static Element createVector(RenderScript rs, DataType type, int size) {
        if (size < 2 || size > 4) throw new RSIllegalArgumentException("A vector has 2 to 4 lanes, not " + size + ".");
        if (!type.hasLanes()) throw new RSIllegalArgumentException("There are no vectors of " + type + ".");
        return create(rs, type, DataKind.USER, size);
    }

    /** A pixel, whose kind decides how many lanes it has. */
    public static Element createPixel(RenderScript rs, DataType type, DataKind kind) {
        if (!isPixel(type, kind)) throw new RSIllegalArgumentException("No pixel is " + kind + " in " + type + ".");
        return create(rs, type, kind, kind.lanes());
    }

    private static boolean isPixel(DataType type, DataKind kind) {
        switch (type) {
            case UNSIGNED_8:
                return kind != DataKind.USER;
            case UNSIGNED_16:
                return kind == DataKind.PIXEL_DEPTH;
            case UNSIGNED_5_6_5:
                return kind == DataKind.PIXEL_RGB;
            case UNSIGNED_5_5_5_1:
            case UNSIGNED_4_4_4_4:
                return kind == DataKind.PIXEL_RGBA;
            default:
                return false;
        }
    }

    public int getBytesSize() {
        return size;
    }

    public int getVectorSize() {
        return lanes;
    }

    public DataType getDataType() {
        return type;
    }

    public DataKind getDataKind() {
        return kind;
    }

    /** Whether this is a struct with another struct inside it. */
    public boolean isComplex() {
        for (Field field : fields) {
            if (field.element.type == DataType.NONE) return true;
        }
        return false;
    }

    /** The number of a struct's fields, without padding. */
    public int getSubElementCount() {
        return visibleFields.size();
    }

    public Element getSubElement(int index) {
        return visibleField(index).element;
    }

    public String getSubElementName(int index) {
        return visibleField(index).name;
    }

    public int getSubElementArraySize(int index) {
        return visibleField(index).count;
    }

    public int getSubElementOffsetBytes(int index) {
        return visibleField(index).offset;
    }

    private Field visibleField(int index) {
        if (index < 0 || index >= visibleFields.size()) {
            throw new RSIllegalArgumentException(this + " has no field " + index + ".");
        }
        return visibleFields.get(index);
    }

    /** Whether a kernel that takes one takes the other. The kind does not matter, so U8_4 suits RGBA_8888. */
    public boolean isCompatible(Element other) {
        return type == DataType.NONE ? equals(other) : type == other.type && lanes == other.lanes;
    }

    @Override
    public boolean equals(Object other) {
        return this == other || (other instanceof Element && identity.equals(((Element) other).identity));
    }

    @Override
    public int hashCode() {
        return identity.hashCode();
    }

    @Override
    public String toString() {
        if (type == DataType.NONE) return "a struct of " + size + " bytes";
        String numbers = lanes > 1 && type.hasLanes() ? type + " x " + lanes : type.toString();
        return kind == DataKind.USER ? numbers : kind + " in " + numbers;
    }

    /** Builds a struct. Each field follows the last without a gap, so padding is added as a field. */
    public static class Builder {
        private final RenderScript rs;
        private final List<Field> fields = new ArrayList<>();
        private int size;
        private boolean followsThreeLanes;

        public Builder(RenderScript rs) {
            this.rs = rs;
        }

        public Builder add(Element element, String name) {
            return add(element, name, 1);
        }

        public Builder add(Element element, String name, int arraySize) {
            if (arraySize < 1) throw new RSIllegalArgumentException(name + " cannot have " + arraySize + " items.");
            if (size + (long) element.size * arraySize > Integer.MAX_VALUE) {
                throw new RSIllegalArgumentException("With " + name + ", the struct would take 2 GiB or more.");
            }
            // The oldest generated classes pad a vector of 3 themselves, although it already takes the room of 4.
            boolean isFourthLane = followsThreeLanes && name.startsWith("#padding_");
            followsThreeLanes = !isFourthLane && element.lanes == 3;
            if (!isFourthLane) {
                Field field = new Field(element, name, arraySize, size);
                fields.add(field);
                size += field.size();
            }
            return this;
        }

        public Element create() {
            rs.validate();
            int id = newStruct(withoutPadding(fields), size);
            return new Element(id, rs, DataType.NONE, DataKind.USER, 1, size, new ArrayList<>(fields));
        }
    }
}
