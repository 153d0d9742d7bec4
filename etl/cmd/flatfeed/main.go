// Flatfeed loads delimited, fixed-width, Excel, JSON and Parquet files into database tables, and hands
// back the rows that it refuses as a file that can be corrected and loaded again.
//
// Run flatfeed --help for its commands.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	_ "time/tzdata" // a job's zone must not depend on the machine having one

	"github.com/alecthomas/kong"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/definition/drivers"
)

// commonFlags are those of every command.
type commonFlags struct {
	Version kong.VersionFlag `help:"Print the version."`
}

// commandsFor returns the command that a call names, or else all of them. Building the flags of the others would slow each start.
func commandsFor(args []string) []kong.Option {
	var all []kong.Option
	for _, command := range []struct {
		name  string
		flags any
		help  string
	}{
		{"init", &initCmd{}, "Print a definition inferred from a file."},
		{"check", &checkCmd{}, "Check a definition, and touch nothing."},
		{"run", &runCmd{}, "Run a job once."},
		{"load", &loadCmd{}, "Load one file, with no definition."},
		{"history", &historyCmd{}, "List a job's executions, newest first, or show one."},
		{"status", &statusCmd{}, "Say how each job last ended, and what is due or late."},
		{"serve", &serveCmd{}, "Run jobs on their schedules and triggers, and serve the HTTP API."},
		{"schema", &schemaCmd{}, "Print the JSON Schema of a definition or of a record."},
	} {
		option := kong.DynamicCommand(command.name, command.help, "", command.flags)
		if len(args) > 0 && args[0] == command.name {
			return []kong.Option{option}
		}
		all = append(all, option)
	}
	return all
}

const description = `Loads CSV, fixed-width, Excel, JSON and Parquet files into database tables. Rows that are refused come back in a file that can be corrected and loaded again.

From a new file to a loaded table:

    flatfeed init customers.csv > job.yaml
    flatfeed check job.yaml
    flatfeed run job.yaml --dry-run
    flatfeed run job.yaml

Exit status: 0 for SUCCESS or SKIPPED, 3 for WARNING (rejects, mostly), 1 for FAILED, 2 for a wrong call or definition.`

// The exit statuses.
const (
	exitFailed    = 1
	exitWrongCall = 2
	exitWarning   = 3
)

// An exit ends the command with a status. It has no error if all has been said.
type exit struct {
	status int
	err    error
}

func (e exit) Error() string { return fmt.Sprint(e.err) }

func wrongCall(err error) error { return exit{exitWrongCall, err} }

// An app is what every command is given.
type app struct {
	stdin          func() io.Reader
	stdout, stderr io.Writer
	drivers        *drivers.Set
}

func main() {
	ballast := spaceCollections()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // the first signal rolls back, and a second one kills
	status := execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	runtime.KeepAlive(ballast)
	os.Exit(status)
}

// execute runs a command line, and returns its exit status.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{interruptible(ctx, stdin), stdout, stderr, drivers.New()}
	defer a.drivers.Close()
	err := a.dispatch(ctx, args)
	if err == nil {
		return 0
	}
	end, ok := errors.AsType[exit](err)
	if !ok {
		end = exit{exitFailed, err}
		if errors.Is(err, etl.ErrInvalid) {
			end.status = exitWrongCall
		}
	}
	p := newPrinter(stderr)
	if wrong, ok := errors.AsType[*definition.Error](end.err); ok {
		for _, mistake := range wrong.Mistakes {
			p.mistake(wrong.File, mistake)
		}
	} else if end.err != nil {
		p.line("%s %s", p.paint(red, "flatfeed:"), end.err)
	}
	return end.status
}

// interruptible gives a stream whose reads end with ctx even if its writer is silent. Until it is asked for, none of it is read.
func interruptible(ctx context.Context, stream io.Reader) func() io.Reader {
	return sync.OnceValue(func() io.Reader {
		content, pipe := io.Pipe()
		go func() {
			_, err := io.Copy(pipe, stream)
			pipe.CloseWithError(err)
		}()
		context.AfterFunc(ctx, func() { pipe.CloseWithError(ctx.Err()) })
		return content
	})
}

func (a *app) dispatch(ctx context.Context, args []string) error {
	answered := false // by --help or --version, after which the parser goes on
	options := append(commandsFor(args),
		kong.Name("flatfeed"),
		kong.Description(description),
		kong.Vars{"version": "flatfeed " + version()},
		kong.Writers(a.stdout, a.stderr),
		kong.Exit(func(int) { answered = true }),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}),
		kong.BindTo(ctx, (*context.Context)(nil)),
		flagGroups,
	)
	parser, err := kong.New(&commonFlags{}, options...)
	if err != nil {
		return err
	}
	if len(args) == 0 {
		parser.Stdout = a.stderr
		_, _ = parser.Parse([]string{"--help"}) // its error is the lack of a command
		return exit{status: exitWrongCall}
	}
	call, err := parser.Parse(args)
	if answered {
		return nil
	}
	if wrong, ok := errors.AsType[*kong.ParseError](err); ok && wrong.Context != nil && wrong.Context.Selected() != nil {
		return wrongCall(fmt.Errorf("%w (see flatfeed %s --help)", err, wrong.Context.Selected().Name))
	} else if err != nil {
		return wrongCall(fmt.Errorf("%w (see flatfeed --help)", err))
	}
	return call.Run(a)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// definition reads a job's file, and prints its warnings.
func (a *app) definition(path string, vars map[string]string) (*definition.Definition, error) {
	options := a.drivers.Options()
	options.Vars = vars
	d, err := a.read(path, options)
	if err != nil || path == "-" {
		return d, err
	}
	// A mail is read far from this folder, so its commands have whole paths.
	whole := jobArgs{Job: absolute(path), Var: vars}
	d.Notify.Rerun = whole.rerun
	if folder := d.RejectFolder(); folder != "" {
		d.Notify.Reload = func(name string) string { return whole.reload(absolute(filepath.Join(folder, name))) }
	}
	return d, nil
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path) // with no current folder, the path stays as it is
	return cmp.Or(whole, path)
}

// readHistoryOnly reads as much of a job's file as its history needs, which is no secret but the destination's.
func (a *app) readHistoryOnly(path string) (*definition.Definition, error) {
	options := a.drivers.Options()
	options.HistoryOnly = true
	return a.read(path, options)
}

func (a *app) read(path string, options definition.Options) (*definition.Definition, error) {
	var d *definition.Definition
	var err error
	if path != "-" {
		d, err = definition.Load(path, options)
	} else if text, readErr := io.ReadAll(io.LimitReader(a.stdin(), 1<<24)); readErr != nil {
		err = readErr
	} else {
		d, err = definition.Parse(text, options)
	}
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("there is no definition at %s; to write one: flatfeed init FILE > %s", path, shellWord(path))
	}
	if err != nil {
		return nil, wrongCall(err)
	}
	for _, warning := range d.Warnings {
		warning.Message = "warning: " + warning.Message
		newPrinter(a.stderr).mistake(path, warning)
	}
	return d, nil
}
