package etl

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/reject"
)

// The faults that the pipeline itself finds. The manual lists their ids.
var (
	invalidBytes = reject.Violation{
		Rule:    "encoding",
		Message: "has bytes that are not text in the file's encoding",
		Hint:    "if that is not UTF-8, name it with encoding, such as windows-1252",
	}
	hasNUL = reject.Violation{
		Rule:    "nul",
		Message: "has a NUL character",
		Hint:    "if the file is UTF-16 without a byte-order mark, say so with encoding",
	}
	unordered = reject.Violation{
		Rule:    "newer",
		Message: "cannot be told to be newer or older than the stored value",
		Hint:    "newer needs both to be plain numbers or plain times, which the number and date steps give",
	}
	grownTooLong     = reject.Violation{Rule: "growth", Message: "its steps would make it over 16 times as long, plus 4 KiB"}
	required         = reject.Violation{Rule: "required", Message: "a value is required"}
	requiredToCreate = reject.Violation{Rule: "required", Message: "a value is required in a new row"}
	outsideScope     = reject.Violation{Rule: "scope", Message: "is not the value that this load is for"}
	keyInOtherScope  = reject.Violation{Rule: "key_taken", Message: "this key is taken by a row that this load may not change"}
	keyExists        = reject.Violation{Rule: "key_exists", Message: "a row with this key is already in the table, or earlier in the file"}
	keyRepeats       = reject.Violation{Rule: "key_repeats", Message: "an earlier row of the file has this key"}
	lookedUpNothing  = reject.Violation{Rule: "required", Message: "a value is required, and the row that was looked up has none"}
	correctedTwice   = reject.Violation{Rule: "corrected_twice", Message: "this row has been loaded from a reject file before, with other values, and a table with no key cannot be updated"}
	nothingToUpdate  = reject.Violation{Rule: "key_unknown", Message: "no row has this key, and UPDATE_ONLY creates none"}
	nothingToDelete  = reject.Violation{Rule: "key_unknown", Message: "no row has this key"}
)

func tooLong(maxLength int) *reject.Violation {
	limit := strconv.Itoa(maxLength)
	return &reject.Violation{
		Rule:    "max_length",
		Args:    map[string]string{"max": limit},
		Message: "expected at most " + limit + " characters (max_length)",
	}
}

func neededToCompute(column string) *reject.Violation {
	return &reject.Violation{
		Rule:    "required_to_compute",
		Args:    map[string]string{"column": column},
		Message: "a value is required, since " + column + " is computed from it, and cannot be from the stored one",
	}
}

func unknownOperation(texts []string) *reject.Violation {
	return &reject.Violation{
		Rule:    "operation",
		Args:    map[string]string{"values": strings.Join(texts, ", ")},
		Message: "expected one of the operations " + list(texts),
	}
}

func notLookedUp(lookup Lookup) *reject.Violation {
	return &reject.Violation{
		Rule:    "lookup",
		Args:    map[string]string{"table": lookup.Table, "by": lookup.By},
		Message: "no row of " + lookup.Table + " has this " + lookup.By,
	}
}

// described returns the violation of a source or a sink, whose rule may be empty.
func described(code reject.Code, rule, detail string) *reject.Violation {
	return &reject.Violation{Rule: cmp.Or(rule, strings.ToLower(string(code))), Message: detail}
}

// unreadable returns the violation of a cell that its source could not read.
func unreadable(detail string) *reject.Violation {
	return &reject.Violation{Rule: "unreadable", Message: detail}
}

func whyNotText(text string) *reject.Violation {
	if utf8.ValidString(text) {
		return &hasNUL
	}
	return &invalidBytes
}

// violationOfType is violationOf for the error of a type, or of a table's own limits.
func violationOfType(err error) *reject.Violation {
	if _, ok := errors.AsType[*reject.Violation](err); ok {
		return violationOf(err)
	}
	return &reject.Violation{Rule: "type", Message: err.Error()}
}

// partsOf returns the errors that one joins, as that of a cell which breaks several rules does.
func partsOf(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	// An error of fmt.Errorf with several %w is one sentence, and stays whole.
	var parts []error
	for _, part := range joined.Unwrap() {
		if _, ok := errors.AsType[*reject.Violation](part); !ok {
			return []error{err}
		}
		parts = append(parts, partsOf(part)...)
	}
	if len(parts) == 0 {
		return []error{err}
	}
	return parts
}

// violationOf returns what the error of a caller's function says.
func violationOf(err error) *reject.Violation {
	violation, ok := errors.AsType[*reject.Violation](err)
	if !ok {
		return &reject.Violation{Rule: "custom", Message: err.Error()}
	}
	if err == error(violation) { //nolint:errorlint // a wrapper may have added words
		return violation
	}
	wrapped := *violation
	wrapped.Message = strings.TrimSuffix(err.Error(), "; "+violation.Hint)
	return &wrapped
}
