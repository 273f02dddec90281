package engine

import (
	"errors"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/types"
)

// maskError hides the secrets in an error's text, and in the errors of package failure that a caller may take from it.
func maskError(file *config.File, err error) error {
	if problems, ok := errors.AsType[*config.Error](err); ok {
		for i, p := range problems.Problems {
			problems.Problems[i].Message = file.Mask(p.Message)
		}
	}
	if guard, ok := errors.AsType[*failure.GuardError](err); ok {
		guard.Message, guard.Hint = file.Mask(guard.Message), file.Mask(guard.Hint)
	}
	if data, ok := errors.AsType[*failure.DataError](err); ok {
		data.Source, data.Err = file.Mask(data.Source), maskText(file, data.Err)
		for i := range data.Rows {
			row := &data.Rows[i]
			maskAll(file, &row.Source, &row.Column, &row.Reason, &row.Raw)
		}
	}
	return maskText(file, err)
}

func maskAll(file *config.File, texts ...*string) {
	for _, text := range texts {
		*text = file.Mask(*text)
	}
}

func maskReject(file *config.File, r *types.Reject) {
	maskAll(file, &r.Source, &r.Column, &r.Reason, &r.Raw)
}

func maskText(file *config.File, err error) error {
	if masked := file.Mask(err.Error()); masked != err.Error() {
		return &rewordedError{text: masked, cause: err}
	}
	return err
}

// maskReport hides the secrets in a report before it goes to the history or the caller. Its Error has been through [Explain].
func maskReport(file *config.File, report *types.Report) {
	report.Version = file.Mask(report.Version)
	if report.Refresh != nil {
		report.Refresh.Source = file.Mask(report.Refresh.Source)
	}
	for _, messages := range [][]string{report.Guards, report.Notices} {
		for i, message := range messages {
			messages[i] = file.Mask(message)
		}
	}
	for i := range report.Rejects {
		maskReject(file, &report.Rejects[i])
	}
	for _, couple := range report.Couples {
		for i, reason := range couple.Reasons {
			couple.Reasons[i].Reason = file.Mask(reason.Reason)
		}
	}
}
