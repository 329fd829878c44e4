"""Those of the creation, manipulation and indexing routines."""

FAILURES = {
    r"TestGrid::test_accepts_(longdouble|npcomplexfloating)": "long double is left out",
    r"TestPutAlongAxis::test_invalid": "it asks for NumPy's words",
    r"test_integer_split_2D_rows_greater_max_int32": "the plugin would upload 64 GB",
    r"test_huge_list_error": "it exhausts memory",
    r"test_shape_base::Test(Column|[DHV])[sS]tack::test_generator": "a generator is accepted",
    r"test_shape_base::test_stack$": "a generator is accepted",
    r"test_shape_base::.*out_and_dtype\[.*>f8": "a device has one byte order",
    r"Test(Log|Geom)space::test_subclass": "it compares a subclass's result with ours, bit for bit",
}
