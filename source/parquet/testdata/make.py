"""Writes this folder's files: python make.py, with Polars installed and duckdb on the path."""

import datetime as dt
import subprocess
from decimal import Decimal

import polars as pl

moment = dt.datetime(2024, 3, 15, 14, 30, 0, 250000)
pl.DataFrame([
    pl.Series("flag", [True, None, False]),
    pl.Series("i8", [-128, None, 127], pl.Int8),
    pl.Series("u32", [2**32 - 1, None, 0], pl.UInt32),
    pl.Series("u64", [2**64 - 1, None, 0], pl.UInt64),
    pl.Series("f32", [1.1, None, float("nan")], pl.Float32),
    pl.Series("f64", [0.1 + 0.2, None, float("-inf")]),
    pl.Series("money", [Decimal("-0.05"), None, Decimal("123456789012345678901234567890.12")], pl.Decimal(38, 2)),
    pl.Series("day", [dt.date(2024, 2, 29), None, dt.date(1, 1, 1)]),
    pl.Series("clock", [dt.time(14, 30, 0, 250), None, dt.time(0, 0)]),
    pl.Series("local", [moment, None, dt.datetime(1969, 12, 31, 23, 59, 59, 999000)], pl.Datetime("ms")),
    pl.Series("instant", [moment, None, moment], pl.Datetime("us")).dt.replace_time_zone("Europe/Brussels"),
    pl.Series("nanos", [1, None, 10**9]).cast(pl.Datetime("ns")),
    pl.Series("kind", ["a", None, "a"], pl.Categorical),
    pl.Series("nothing", [None, None, None]),
    pl.Series("pet", [{"type": "cat", "home": {"zip": "01"}}, None, {"type": None, "home": None}]),
    pl.Series("tags", [["a", None, 'q"'], None, []]),
    pl.Series("grid", [[[1, 2], [], None], [None], [[3]]]),
    pl.Series("lines", [[{"n": 1, "xs": [1.5]}, None], [], [{"n": None, "xs": []}]]),
]).write_parquet("polars-types.parquet")

n = pl.col("n")
many = pl.select(n=pl.int_range(600)).with_columns(
    name=pl.when(n % 7 > 0).then(pl.format("name {}", n * n)),
    kind=pl.when(n % 5 > 0).then(pl.format("k{}", n % 3)),
    half=n / 2,
    even=n % 2 == 0,
    upto=pl.int_ranges(n % 4),
)
for codec in ("uncompressed", "snappy", "gzip", "brotli", "lz4", "zstd"):
    many.write_parquet(f"polars-many-{codec}.parquet", compression=codec, row_group_size=250, data_page_size=700)

subprocess.run(["duckdb", "-bail"], check=True, text=True, input="""
copy (select 65535::usmallint u16, 18446744073709551615::ubigint u64, -1.5::decimal(4, 3) d32, 12345678901.5::decimal(18, 2) d64,
  -12345678901234567890.5::decimal(30, 4) d128, 7::decimal(5, 0) whole, '123e4567-e89b-12d3-a456-426614174000'::uuid id,
  interval '14 months 3 days 4.5 seconds' span, '{"a": [1]}'::json doc, 'sad'::enum('sad', 'ok') mood, 'abc'::blob bytes,
  '24:00:00'::time clock, '2024-03-15 14:30:00'::timestamp_s as seconds, '2024-03-15 14:30:00+01'::timestamptz instant,
  map {'a': 1, 'b': null} counts, map {1: [date '2024-01-01']} as days, ['{"a":1}'::json] docs) to 'duckdb-types.parquet';
copy (select * from (values (1, 'abc'::blob), (2, '\\xFF'::blob)) t(id, bytes)) to 'duckdb-binary.parquet';
copy (select 1 id where false) to 'duckdb-empty.parquet';
copy (select 1 id, 'Ada' as name, {'type': 'cat'} pet, [1, 2] tags) to 'staff.parquet';
""" + "".join(f"""
copy (from 'polars-many-zstd.parquet') to 'duckdb-many-{codec}.parquet' (compression {codec}, parquet_version {version});
""" for codec, version in (("snappy", "v1"), ("zstd", "v2"), ("lz4_raw", "v2"), ("brotli", "v1"), ("gzip", "v2"))))
