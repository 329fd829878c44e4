"""NumPy's tests of its mathematics that can't pass, and why."""

FAILURES = {
    "TestNanFunctions_MeanVarStd::test_(ddof_too_big|empty)$": "kernels give no warnings",
    "test_function_base::TestDiff::test_n$": "it asks for its own list back",
    "Test_I0::test_non_array$": "it asks for a class of its own, through __array_wrap__",
}
