package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/couplet-db/couplet"
)

// writes marks the commands that change the database, so that their failures end with "nothing was changed".
var writes = map[string]string{"writes": "true"}

// failure is the JSON form of an error that has no report.
type failure struct {
	Stream  string `json:"stream,omitempty"`
	Command string `json:"command"`
	Status  string `json:"status"`
	Error   string `json:"error"`
}

// fail reports an error and sets the exit status. The stream may be empty, and the report nil.
func (a *app) fail(stream string, report *couplet.Report, err error) {
	_, misused := errors.AsType[usageError](err)
	_, misconfigured := errors.AsType[*couplet.ConfigError](err)
	a.status = max(a.status, exitFailed)
	if misused || misconfigured {
		a.status = exitUsage
	}

	unknown := errors.Is(err, couplet.ErrOutcomeUnknown)
	status, message := couplet.Failed, strings.TrimSpace(err.Error())
	if !unknown && (errors.Is(err, context.Canceled) || report != nil && report.Status == couplet.Cancelled) {
		status, message = couplet.Cancelled, "cancelled"
	}
	if a.json && report != nil {
		_ = a.out.object(report)
	} else if a.json {
		_ = a.out.object(failure{Stream: stream, Command: a.command.Name(), Status: status, Error: message})
	}
	_ = a.out.Flush()

	messages := []string{message}
	if misconfigured {
		messages = strings.Split(message, "\n")
	}
	for _, message := range messages {
		a.err.paragraph("", cmp.Or(stream, "couplet")+": "+message)
	}
	if data, ok := errors.AsType[*couplet.DataError](err); ok && data.Total > 1 && a.rejectsFile == "" && a.command.Flags().Lookup("rejects") != nil {
		a.err.line("to get them all as CSV, add --rejects FILE")
	}
	switch {
	case misused:
		a.err.line("see %s --help", a.command.CommandPath())
	case report != nil && report.Files+len(report.FailedFiles) > 0:
		a.err.line("%s", progressBefore(report))
	case unknown || a.command.Annotations["writes"] == "":
	case a.multiStream:
		a.err.line("nothing was changed by this stream")
	default:
		a.err.line("nothing was changed")
	}
	_ = a.err.Flush()
}

// progressBefore says what a scan had committed when it failed.
func progressBefore(r *couplet.Report) string {
	text := "committed before the failure: " + counted(int64(r.Files), "file") + " loaded"
	if len(r.FailedFiles) > 0 {
		text += "; moved to the failed directory: " + strings.Join(r.FailedFiles, ", ")
	}
	return text
}
