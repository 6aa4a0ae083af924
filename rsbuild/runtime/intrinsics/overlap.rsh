// Runs a job so that the result is that of separate pictures, however the output shares memory with what is read.

#define CHUNK_ROWS 32 // that are computed at a time in place, or more if the operation reaches far

INLINE size_t rowBytes(const Picture *p) { return p->width * p->cellSize; }

INLINE uchar *endOf(const Picture *p) { return cellOf(p, p->width, p->height - 1, p->depth - 1); }

OUTLINE bool overlapsOutput(const Picture *p) {
    const Picture *out = &job.output;
    if (endOf(p) <= out->data || endOf(out) <= p->data) return false;
    if (p->stride != out->stride) return true;
    // Two windows onto one picture may lie side by side.
    const Picture *first = p->data < out->data ? p : out, *second = first == p ? out : p;
    size_t column = (size_t)(second->data - first->data) % p->stride;
    return column < rowBytes(first) || column + rowBytes(second) > p->stride;
}

// Gives a picture new memory, which lasts as long as `holder` does. The runtime fails the call if there is none.
OUTLINE bool relocate(Picture *p, int rows, rs_allocation *holder) {
    *holder = rsCreateAllocation_uchar(rowBytes(p), rows);
    if (!rsIsObject(*holder)) return false;
    size_t step;
    p->data = rsbuild_locate(holder, 0, &p->stride, &step);
    return true;
}

OUTLINE void copyRange(const Picture *to, const Picture *from) {
    const Range *r = &job.range;
    int size = (r->xEnd - r->xBegin) * to->cellSize;
    for (int z = r->zBegin; z < r->zEnd; z++) {
        for (int y = r->yBegin; y < r->yEnd; y++) {
            copyBytes(cellOf(to, r->xBegin, y, z), cellOf(from, r->xBegin, y, z), size);
        }
    }
}

// The last resort, for any overlap at all, is to work on a copy of the output.
OUTLINE void computeAside(bool overlaps) {
    if (!overlaps) return computeTiles();
    Picture output = job.output;
    rs_allocation copy;
    if (!relocate(&job.output, output.height * output.depth, &copy)) return;
    copyRange(&job.output, &output); // a blend reads it
    computeTiles();
    copyRange(&output, &job.output);
}

// Computes some rows at a time, from a ring that holds the rows of the input that they need. The caller has chosen the
// direction in which writing a row can only spoil rows that have already entered the ring.
OUTLINE void computeInChunks(int reach, bool downwards) {
    Picture input = job.input;
    int top = job.range.yBegin, bottom = job.range.yEnd, chunk = CHUNK_ROWS + reach;
    rs_allocation ring;
    job.inputRows = min(chunk + 2 * reach, input.height);
    if (!relocate(&job.input, job.inputRows, &ring)) return;
    for (int done = 0, kept = -reach; done < bottom - top; done += chunk) { // both count from where the work starts
        int end = min(done + chunk, bottom - top);
        for (; kept < end + reach; kept++) {
            int y = downwards ? top + kept : bottom - 1 - kept;
            if (y < 0 || y >= input.height) continue;
            copyBytes(cellOf(&job.input, 0, y % job.inputRows, 0), cellOf(&input, 0, y, 0), rowBytes(&input));
        }
        job.range.yBegin = downwards ? top + done : bottom - end;
        job.range.yEnd = downwards ? top + end : bottom - done;
        computeTiles();
    }
}

// For pictures of one size, where a cell depends on the input up to `reach` rows away.
OUTLINE void compute(int reach) {
    const Picture *in = &job.input, *out = &job.output;
    bool isSame = in->data == out->data && in->stride == out->stride && in->cellSize == out->cellSize;
    if (!overlapsOutput(in) || (isSame && !reach)) return computeTiles();
    bool trails = out->data <= in->data && out->stride <= in->stride;
    bool leads = out->data >= in->data && out->stride >= in->stride;
    if (in->depth == 1 && (trails || leads)) return computeInChunks(reach, trails);
    computeAside(true);
}
