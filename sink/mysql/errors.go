package mysql

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// The numbers of the servers' errors.
const (
	erCounterRange      = 167
	erNull              = 1048
	erDuplicate         = 1062
	erRowSize           = 1118
	erDenied            = 1142
	erColumnDenied      = 1143
	erLockTimeout       = 1205
	erNeedsRight        = 1227
	erEngine            = 1296 // MariaDB's for a cascade that is too deep
	erCascadeDepth      = 3008
	erNoDefault         = 1364
	erReferenced        = 1451
	erNoParent          = 1452
	erNoPartition       = 1526
	erSignal            = 1644
	erCheck             = 3819
	erCheckInMariaDB    = 4025
	erLoadData          = 1148
	erLoadDataInMySQL   = 3948
	erLoadDataInMariaDB = 4166
)

var (
	// passingErrors are of a server that is full, stopping or read-only, and of locks.
	passingErrors = []uint16{1040, 1053, 1114, 1203, erLockTimeout, 1213, 1226, 1290, 1317, 1412, 1836, 1927, 3058, 4031}
	// rowStates are the classes of SQLSTATE that a row's values cause, and rowErrors such errors of other classes.
	rowStates = []string{"02", "21", "22", "23", "45"}
	rowErrors = []uint16{erRowSize, 1172, 1265, 1300, erNoDefault, 1366, 1411, erNoPartition, erSignal, 3751, 3752, erCheck, 3854, 3907}
)

// A rowError is the server's refusal of a row. It hides the server's message, which may quote a cell.
type rowError struct{ cause *mysql.MySQLError }

func (e rowError) Error() string {
	return fmt.Sprintf("mysql: a value or a row was refused with error %d (%s)", e.cause.Number, e.cause.SQLState)
}

// wrap makes an error of the driver's fit to be stored, and marks it if its cause may pass.
func wrap(err error) error {
	if err == nil {
		return nil
	}
	cause, fromServer := errors.AsType[*mysql.MySQLError](err)
	if fromServer && isRowError(cause) {
		return rowError{cause}
	}
	_, fromNetwork := errors.AsType[net.Error](err)
	isBroken := errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone)
	err = fmt.Errorf("mysql: %w", err)
	if fromNetwork || isBroken || (fromServer && slices.Contains(passingErrors, cause.Number)) {
		return sqlsink.Temporary(err)
	}
	return err
}

func isRowError(e *mysql.MySQLError) bool {
	return e.Number != erCounterRange && (isSignal(e) || slices.Contains(rowStates, string(e.SQLState[:2])) || slices.Contains(rowErrors, e.Number))
}

// isSignal reports whether a trigger has raised an error, with the usual number or with one that no server uses.
func isSignal(e *mysql.MySQLError) bool {
	return e.Number == erSignal || string(e.SQLState[:2]) == "45" || e.Number/1000 == 5 || e.Number >= 7000
}

// hasNumber reports whether an error is one of some errors of the server's.
func hasNumber(err error, numbers ...uint16) bool {
	return slices.Contains(numbers, serverError(err).Number)
}

// serverError returns the server's own error, or an empty one.
func serverError(err error) *mysql.MySQLError {
	if refused, ok := errors.AsType[rowError](err); ok {
		return refused.cause
	}
	if cause, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return cause
	}
	return &mysql.MySQLError{}
}
