package etl

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

var (
	// ErrInvalid is the error of a pipeline that is set up wrongly, whatever its input.
	ErrInvalid = errors.New("invalid pipeline")
	// ErrHeader is the error of a file whose header does not fit the table.
	ErrHeader = errors.New("the header does not fit")
	// ErrContradiction is the error of a pipeline that declares what its existing table is not.
	ErrContradiction = errors.New("the existing table differs from its declaration")
	// ErrTooManyRejects is the error of a load that failed for its rejects. They have been stored.
	ErrTooManyRejects = errors.New("too many rejects")
	// ErrEmpty is the error of a file with no rows that would have cleared stored ones.
	ErrEmpty = errors.New("the file has no rows")
	// ErrTooManyRemoved is the error of a load that would have removed more rows than [Pipeline.MaxRemoved] allows.
	ErrTooManyRemoved = errors.New("too many rows would be removed")
	// ErrConflict is the error of a [Load.Optimistic] load that has given way to another writer.
	ErrConflict = errors.New("another writer was in the way")
	// ErrCommitUnknown is the one error after which rows may have been committed:
	// the link to the database broke during the commit. A job's ledger settles it on the next run.
	ErrCommitUnknown = errors.New("it is not known whether the load was committed")
)

// A SettingError is an error that one setting causes, or would mend.
type SettingError struct {
	// Setting is its name as a definition spells it, such as max_rejects.
	Setting string
	// Column is the column that it is a setting of, if any.
	Column string
	// Index tells it from others in a list, such as checks. It counts from 0.
	Index int
	// Value is what to set it to, if the input shows that.
	Value string
	Err   error
}

// Error returns the text of Err.
func (e *SettingError) Error() string { return e.Err.Error() }

// Unwrap returns Err.
func (e *SettingError) Unwrap() error { return e.Err }

func asInvalid(mistake error) error { return fmt.Errorf("%w: %w", ErrInvalid, mistake) }

// badSetting returns an [ErrInvalid] that names its setting.
func badSetting(setting, format string, args ...any) error {
	return asInvalid(&SettingError{Setting: setting, Err: fmt.Errorf(format, args...)})
}

// badColumn is badSetting for a setting of a column. The [SettingError] has only the cause.
func badColumn(column, setting string, cause error) error {
	return asInvalid(fmt.Errorf("column %q: %w", column, &SettingError{Setting: setting, Column: column, Err: cause}))
}

// A HeaderError is an [ErrHeader] with its facts.
type HeaderError struct {
	// Missing are the headers that are needed and not there.
	Missing []string `json:"missing,omitempty"`
	// Ambiguous is the column that several headers fit equally, if that is the fault.
	Ambiguous string `json:"ambiguous,omitempty"`
	// Found are the headers that the file has. If it has no header, they are the cells
	// of its first row, so the error's text has them only if one of them names a column.
	Found []string `json:"found"`
	// Line is the header's line, if it has one.
	Line int64 `json:"line"`

	problem string
}

// Error says what does not fit, and which setting would mend it.
func (e *HeaderError) Error() string { return ErrHeader.Error() + ": " + e.problem }

// Unwrap returns [ErrHeader].
func (e *HeaderError) Unwrap() error { return ErrHeader }

// A Phase is a third of a load's work. The execution record calls it a stage.
type Phase string

// The phases, in order.
const (
	Retrieve   Phase = "retrieve"   // finding the file and reading its bytes
	Validation Phase = "validation" // its format, its header and its rows
	Write      Phase = "write"      // the table, and the reject files
)

// An Error is a failed load, with the phase in which it failed. A [Source] returns
// one to say that its fault is not of [Validation], as a file that cannot be read is not.
type Error struct {
	Phase Phase
	Err   error
}

// Error returns the text of Err.
func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

// during gives an error a phase, unless it has one.
func during(phase Phase, err error) error {
	if _, has := errors.AsType[*Error](err); has || err == nil {
		return err
	}
	return &Error{phase, err}
}

func panicError(recovered any) error {
	if err, ok := recovered.(error); ok {
		return fmt.Errorf("panic: %w", err)
	}
	return fmt.Errorf("panic: %v", recovered)
}

// list joins names for a message, and cuts a long list short.
func list[S ~string](names []S) string {
	const most, longest = 40, 80
	var b strings.Builder
	for i, name := range names {
		if i > 0 {
			b.WriteString(", ")
		}
		if i == most {
			fmt.Fprintf(&b, "and %d more", len(names)-most)
			break
		}
		fmt.Fprintf(&b, "%.*q", longest, string(name))
	}
	return cmp.Or(b.String(), "none")
}
