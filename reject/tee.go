package reject

import (
	"context"
	"slices"
)

// Tee gives each reject to all of several outputs, such as a [Collector] and [Files].
func Tee(outputs ...Output) Output { return tee(slices.Clone(outputs)) }

type tee []Output

func (t tee) Begin(ctx context.Context, feed Feed) (Writer, error) {
	var writers teeWriter
	for _, output := range t {
		writer, err := output.Begin(ctx, feed)
		if err != nil {
			writers.Abort()
			return nil, err
		}
		writers = append(writers, writer)
	}
	return writers, nil
}

type teeWriter []Writer

func (t teeWriter) Write(r *Reject) error {
	for _, writer := range t {
		if err := writer.Write(r); err != nil {
			return err
		}
	}
	return nil
}

func (t teeWriter) Commit(ctx context.Context) ([]string, error) {
	var all []string
	for i, writer := range t {
		files, err := writer.Commit(ctx)
		all = append(all, files...)
		if err != nil {
			t[i+1:].Abort()
			return all, err
		}
	}
	return all, nil
}

func (t teeWriter) Abort() {
	for _, writer := range t {
		writer.Abort()
	}
}
