package bench

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding"

	"github.com/flatfeed/flatfeed/internal/encode"
	"github.com/flatfeed/flatfeed/internal/test/sampledata"
)

// A table is a header and then rows.
type table = iter.Seq[[]string]

// customers returns the export, with each row and the header (row 0) passed through change.
func customers(export sampledata.Export, change func(n int, row []string) []string) table {
	return func(yield func([]string) bool) {
		if change == nil {
			change = func(_ int, row []string) []string { return row }
		}
		if !yield(change(0, sampledata.Header())) {
			return
		}
		n := 0
		for row := range export.All() {
			if n++; !yield(change(n, row)) {
				return
			}
		}
	}
}

// edit changes one field of each row.
func edit(field int, change func(n int, cell string) string) func(int, []string) []string {
	return func(n int, row []string) []string {
		if n > 0 {
			row[field] = change(n, row[field])
		}
		return row
	}
}

func fill(field int, cells ...string) func(int, []string) []string {
	// Multiplying scatters the choice, so that no processor can learn it.
	return edit(field, func(n int, _ string) string { return cells[uint32(n)*2654435761>>16%uint32(len(cells))] })
}

func cyrillic(n int, row []string) []string {
	if n == 0 {
		return row
	}
	for _, field := range []int{sampledata.FirstName, sampledata.LastName, sampledata.Title, sampledata.Postcode, sampledata.Address, sampledata.Phone} {
		row[field] = strings.Map(func(r rune) rune {
			if r >= '0' && r <= 'z' {
				return 'А' + (r-'0')%64
			}
			return r
		}, row[field])
	}
	return row
}

func widen(n int, row []string) []string {
	for i := len(row); i < 500; i++ {
		if row = append(row, row[i%len(sampledata.Header())]); n == 0 {
			row[i] = "extra_" + strconv.Itoa(i)
		}
	}
	return row
}

// addManager adds a column in which every second row has the id of the row before it.
func addManager(n int, row []string) []string {
	if n == 0 {
		return append(row, "manager")
	}
	id, err := strconv.Atoi(row[sampledata.ID])
	if err != nil || id%2 == 0 {
		return append(row, "")
	}
	return append(row, strconv.Itoa(id-1))
}

// strayQuote opens a quote that never closes, in one row of a thousand.
func strayQuote(n int, cell string) string {
	if n%1000 == 0 {
		return `"` + cell
	}
	return cell
}

// A writer returns a file, and the size of its content before any compression.
type writer func(table) (file []byte, size int, err error)

func delimited(crlf bool) writer {
	return func(rows table) ([]byte, int, error) {
		var b bytes.Buffer
		w := csv.NewWriter(&b)
		w.UseCRLF = crlf
		for row := range rows {
			_ = w.Write(row) // Error has it
		}
		w.Flush()
		return b.Bytes(), b.Len(), w.Error()
	}
}

func allQuoted(rows table) (b []byte, _ int, _ error) {
	for row := range rows {
		b = append(b, `"`+strings.Join(row, `","`)+"\"\n"...)
	}
	return b, len(b), nil
}

// unquoted writes cells as they are, but for their commas.
func unquoted(rows table) (b []byte, _ int, _ error) {
	for row := range rows {
		for i, cell := range row {
			row[i] = strings.ReplaceAll(cell, ",", "")
		}
		b = append(b, strings.Join(row, ",")+"\n"...)
	}
	return b, len(b), nil
}

// between writes the table with lines above it and under it.
func between(above, under string) writer {
	return func(rows table) ([]byte, int, error) {
		text, _, err := delimited(false)(rows)
		file := slices.Concat([]byte(above), text, []byte(under))
		return file, len(file), err
	}
}

func tarred(rows table) ([]byte, int, error) {
	text, size, err := delimited(false)(rows)
	var b bytes.Buffer
	archive := tar.NewWriter(&b)
	err = errors.Join(err, archive.AddFS(fstest.MapFS{"in.csv": {Data: text}}), archive.Close())
	return b.Bytes(), size, err
}

func encoded(e encoding.Encoding) writer {
	return func(rows table) ([]byte, int, error) {
		text, _, err := delimited(true)(rows)
		file, encodingErr := e.NewEncoder().Bytes(text)
		return file, len(file), errors.Join(err, encodingErr)
	}
}

func packed(pack func(io.Writer) (io.Writer, io.Closer, error)) writer {
	return func(rows table) ([]byte, int, error) {
		text, size, err := delimited(false)(rows)
		var b bytes.Buffer
		w, closer, packErr := pack(&b)
		if err = errors.Join(err, packErr); err != nil {
			return nil, 0, err
		}
		_, err = w.Write(text)
		err = errors.Join(err, closer.Close())
		return b.Bytes(), size, err
	}
}

func asGzip(to io.Writer) (io.Writer, io.Closer, error) {
	w := gzip.NewWriter(to)
	return w, w, nil
}

func asZstd(to io.Writer) (io.Writer, io.Closer, error) {
	w, err := zstd.NewWriter(to)
	return w, w, err
}

func asZip(to io.Writer) (io.Writer, io.Closer, error) {
	archive := zip.NewWriter(to)
	w, err := archive.Create("in.csv")
	return w, archive, err
}

const passphrase = "sesame"

func asPGP(to io.Writer) (io.Writer, io.Closer, error) {
	w, err := openpgp.SymmetricallyEncrypt(to, []byte(passphrase), &openpgp.FileHints{IsBinary: true}, nil)
	return w, w, err
}

func objects(start, between, end string) writer {
	return func(rows table) ([]byte, int, error) {
		var header []string
		b := []byte(start)
		for row := range rows {
			if header == nil {
				header = row
				continue
			}
			b = append(b, '{')
			for i, cell := range row {
				b = append(encode.AppendJSONString(append(encode.AppendJSONString(b, header[i]), ':'), cell), ',')
			}
			b = append(append(b[:len(b)-1], '}'), between...)
		}
		b = append(b[:len(b)-len(between)], end...)
		return b, len(b), nil
	}
}

func workbook(rows table) (_ []byte, size int, err error) {
	book := excelize.NewFile()
	defer book.Close()
	sheet, err := book.NewStreamWriter("Sheet1")
	for i, row := range slices.Collect(rows) {
		cells := make([]any, len(row))
		for field, cell := range row {
			cells[field] = cell
		}
		if err == nil {
			err = sheet.SetRow("A"+strconv.Itoa(i+1), cells)
		}
	}
	var b bytes.Buffer
	if err = errors.Join(err, sheet.Flush(), book.Write(&b)); err != nil {
		return nil, 0, err
	}
	archive, err := zip.NewReader(bytes.NewReader(b.Bytes()), int64(b.Len()))
	if err != nil {
		return nil, 0, err
	}
	for _, entry := range archive.File {
		size += int(entry.UncompressedSize64)
	}
	return b.Bytes(), size, nil
}
