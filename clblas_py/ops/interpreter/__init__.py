"""One kernel that runs maps, reductions and gathers of any shapes and real dtypes, with no build.

An operation is an *instruction*: its extents and strides, and a short *program* of *opcodes* that
load, convert, compute and store an element. Small instructions share one launch of one group.
"""
