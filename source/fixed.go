package source

import (
	"context"
	"slices"

	"golang.org/x/text/encoding"

	"github.com/flatfeed/flatfeed/source/internal/fixed"
	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// A Layout says where the fields of a fixed-width file are. Such a file has no header.
// A line may end early, and text past the last field is ignored.
type Layout struct {
	Fields []Field
	// InBytes counts positions and RecordLength in bytes of the file's encoding. The default is characters.
	InBytes bool
	// RecordLength is the length of each record in a file that has no line ends. Zero means that it has them.
	RecordLength int
}

// A Field is a part of each line. Positions count from 1, and both are included.
type Field struct {
	Name     string
	From, To int
}

// Fixed reads text whose fields are at fixed positions, whatever the file's name ends in.
func Fixed(layout Layout) Option {
	layout.Fields = slices.Clone(layout.Fields)
	return func(s *Settings) {
		s.fixed = &layout
		s.openFixed = (*unwrapper).fixed
	}
}

// ProposeFields looks at the first lines of a file for columns that are spaces in every one, and returns
// the fields between them. It returns none if the file does not look fixed width. If the file starts
// with a heading, the fields have its words as names, and headingLines is the value for [SkipRows].
func ProposeFields(ctx context.Context, path string, options ...Option) (fields []Field, headingLines int, err error) {
	wholeLines := Fixed(Layout{Fields: []Field{{Name: "line", From: 1, To: 1}}})
	reader, err := File(path, append(slices.Clip(options), wholeLines)...).Open(ctx)
	if err != nil {
		return nil, 0, err
	}
	defer reader.Close()
	text, ok := reader.(*fileReader).parser.(*fixed.Reader)
	if !ok { // it is a reject file
		return nil, 0, nil
	}
	proposed, headingLines, err := text.Propose()
	for _, field := range proposed {
		fields = append(fields, Field(field))
	}
	return fields, headingLines, err
}

func (s *Settings) checkFixed() error {
	if s.fixed == nil {
		return nil
	}
	if content := s.declared().content; content != "" && content != kindCSV {
		return frame.Refusal("format", "fixed is for text, and format says %s", content)
	}
	if s.HasHeader || s.HeaderRows > 0 {
		return frame.Refusal("skip_rows", "a fixed-width file has no header: pass over a heading with skip_rows")
	}
	return s.fixedSettings(nil).Check()
}

// fixedSettings is for a file that was in an encoding, which is nil for UTF-8.
func (s *Settings) fixedSettings(original encoding.Encoding) fixed.Settings {
	settings := fixed.Settings{
		InBytes:      s.fixed.InBytes,
		RecordLength: s.fixed.RecordLength,
		Encoding:     original,
		KeepSpaces:   s.Dialect.KeepSpaces,
		MaxLine:      s.Limits.Line,
		MaxColumns:   s.Limits.Columns,
	}
	for _, field := range s.fixed.Fields {
		settings.Fields = append(settings.Fields, fixed.Field(field))
	}
	return settings
}
