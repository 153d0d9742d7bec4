//go:build pending

// Package pending keeps in go.mod the modules that are about to be used.
package pending

import (
	_ "github.com/ProtonMail/go-crypto/openpgp"
	_ "github.com/biter777/countries"
	_ "github.com/bmatcuk/doublestar/v4"
	_ "github.com/cockroachdb/apd/v3"
	_ "github.com/expr-lang/expr/parser"
	_ "github.com/go-sql-driver/mysql"
	_ "github.com/google/go-cmp/cmp"
	_ "github.com/parquet-go/parquet-go"
	_ "github.com/prometheus/client_golang/prometheus/promhttp"
	_ "go.opentelemetry.io/otel/exporters/prometheus"
	_ "go.opentelemetry.io/otel/sdk/metric"
	_ "go.opentelemetry.io/otel/sdk/trace/tracetest"
	_ "golang.org/x/oauth2/google"
)
