"""Rotates a photograph. The texture unit interpolates between its pixels."""

import math

import numpy as np
from matplotlib import cbook
from PIL import Image

import clblas_py as clb

module = clb.compile_opencl("""
constant sampler_t linear = CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP;

kernel void turn(read_only image2d_t picture, global uchar4 *out, float cosine, float sine)
{
    const int x = get_global_id(0), y = get_global_id(1);
    const float2 centre = convert_float2(get_image_dim(picture)) / 2;
    const float2 to = (float2)(x, y) + 0.5f - centre;
    const float2 from = (float2)(cosine * to.x - sine * to.y, sine * to.x + cosine * to.y);
    const float4 colour = read_imagef(picture, linear, centre + from);
    out[y * get_global_size(0) + x] = convert_uchar4_sat_rte(255 * colour);
}
""")

with Image.open(cbook.get_sample_data("grace_hopper.jpg")) as image:
    original = image.convert("RGBA")
pixels, angle = np.asarray(original), math.radians(30)
rotated = np.empty_like(pixels)
module.turn.over(original.size)(pixels, rotated, math.cos(angle), math.sin(angle))
Image.fromarray(rotated).save("rotated.png")

pillows = np.asarray(original.rotate(30, Image.Resampling.BILINEAR), int)
print(f"Saved rotated.png. It agrees with Pillow: {abs(pillows - rotated).mean() < 1}")
