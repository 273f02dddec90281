package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/couplet-db/couplet"
)

// httpError is an error with an HTTP status.
type httpError struct {
	status  int
	message string
}

func (r httpError) Error() string { return r.message }

// actionResult is the result of an operation that has no page of its own.
type actionResult struct {
	// Status is "done", or "queued" for a run that a worker is yet to take.
	Status string            `json:"status"`
	Runs   []*couplet.Report `json:"runs,omitempty"`
	// Left counts the items that the releases among Runs left.
	Left int64 `json:"left,omitzero"`
	// next is where a browser is redirected.
	next string
}

func (c *console) page(name string, do operation) http.Handler {
	return c.requireSession(func(w http.ResponseWriter, r request) {
		data, err := do(r)
		if err != nil {
			c.fail(w, r, err)
		} else if done, ok := data.(actionResult); ok {
			http.Redirect(w, r.Request, done.next, http.StatusSeeOther)
		} else {
			c.render(w, r, http.StatusOK, name, data)
		}
	})
}

func (c *console) api(do operation) http.Handler {
	return c.requireToken(func(w http.ResponseWriter, r request) {
		data, err := do(r)
		if err != nil {
			c.fail(w, r, err)
		} else if done, ok := data.(actionResult); ok && done.Status == "queued" {
			encode(w, http.StatusAccepted, data)
		} else {
			encode(w, http.StatusOK, data)
		}
	})
}

func (r request) isAPI() bool { return strings.HasPrefix(r.URL.Path, "/api/") }

func (c *console) fail(w http.ResponseWriter, r request, err error) {
	status := http.StatusUnprocessableEntity
	if refused, ok := errors.AsType[httpError](err); ok {
		status = refused.status
	} else if _, wrong := errors.AsType[*couplet.ConfigError](err); wrong {
		status = http.StatusBadRequest
	} else if couplet.Transient(err) {
		status = http.StatusServiceUnavailable
	}
	if r.isAPI() {
		encode(w, status, map[string]string{"error": err.Error()})
	} else {
		c.render(w, r, status, "error", err.Error())
	}
}

func encode(w http.ResponseWriter, status int, data any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(data) // It fails only if the client has disconnected.
}

func (c *console) render(w http.ResponseWriter, r request, status int, name string, data any) {
	var page bytes.Buffer
	if err := c.pages[name].Execute(&page, map[string]any{"Page": name, "By": r.by, "Data": data}); err != nil {
		c.Log.Error("a page cannot be shown", "page", name, "error", err)
		http.Error(w, "the page cannot be shown; the log says why", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w)
}
