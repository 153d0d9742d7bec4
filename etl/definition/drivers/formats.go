package drivers

import (
	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/pgp"
	"github.com/flatfeed/flatfeed/source/xlsx"
)

func readXLSX(s *definition.Settings) (source.Option, error) {
	format, err := xlsx.New(xlsx.Options{
		Range:      s.Text("range"),
		Merged:     xlsx.Merged(s.Choice("merged", string(xlsx.MergedFill), string(xlsx.MergedFirst))),
		KeepSpaces: !s.Flag("trim", true),
	})
	return source.Formats(format), err
}

func readPGP(s *definition.Settings) (source.Option, error) {
	wrapper, err := pgp.New(pgp.Config{
		KeyFile:    s.Path("key_file"),
		Passphrase: s.Text("passphrase"),
		SignedBy:   s.Path("signed_by"),
	})
	return source.Wrappers(wrapper), err
}
