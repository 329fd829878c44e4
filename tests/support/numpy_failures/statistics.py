"""Those of statistics, sets, polynomials and functions that take a callable."""

FAILURES = {
    r"test_isin_mixed_dtype\[table-int16-int8|test_isin_errors": (
        "asks that a range be too wide for NumPy's own table"
    ),
    r"TestPolynomial::test_polydiv": "asks for poly1d",
    r"TestHistogram2d::test_dispatch": "asks for dispatch to another class of arrays",
    r"TestApplyAlongAxis::test_(axis_insertion|subclass_preservation)": "asks for a subclass",
    r"::TestMedian::test_empty|TestNanFunctions_Median::test_allnans": "counts warnings",
    r"TestNanFunctions_(Median|Percentile)::test_empty": "counts warnings",
}
