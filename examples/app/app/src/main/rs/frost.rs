// Mixes each colour with white.
#pragma version(1)
#pragma rs java_package_name(com.example.frosted)
#pragma rs_fp_relaxed

float amount; // 0 changes nothing, and 1 gives white

uchar4 RS_KERNEL whiten(uchar4 pixel) {
    float4 colour = rsUnpackColor8888(pixel);
    colour.rgb = mix(colour.rgb, colour.aaa, amount); // a Bitmap's colours are premultiplied, so its white is its alpha
    return rsPackColorTo8888(colour);
}
