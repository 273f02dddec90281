package acceptance_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/couplet-db/couplet"
)

func TestADownloadLoadsWholeOrNotAtAllAndKeepsItsSecrets(t *testing.T) {
	const secret = "s3cr3t"
	for _, proxy := range []string{"HTTP_PROXY", "http_proxy"} {
		t.Setenv(proxy, "")
	}
	feed := strings.Join(crowd(1, 500), "\n") + "\n"
	answers := map[string]http.HandlerFunc{
		// The rows that arrive are whole, and too few are missing for max_delete to stop the run.
		"cut short": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(feed)))
			part, _, _ := strings.Cut(feed, "500,")
			fmt.Fprint(w, part)
		},
		"403":                   func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.RequestURI, http.StatusForbidden) },
		"HTML page":             func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "<html>Log in for ", r.RequestURI) },
		"closed the connection": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	}
	for name, source := range map[string]string{
		"password": `{file: "http://ann:` + secret + `@%s/hr.csv?sig=` + secret + `"}`,
		"token":    `{file: "http://%s/hr.csv", token: ` + secret + `}`,
	} {
		t.Run(name, func(t *testing.T) {
			var fault atomic.Value
			fault.Store("")
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if answer := answers[fault.Load().(string)]; answer != nil {
					answer(w, r)
				} else if _, password, _ := r.BasicAuth(); password == secret || r.Header.Get("Authorization") == "Bearer "+secret {
					fmt.Fprint(w, feed)
				}
			}))
			defer server.Close()
			s := newSite(t, personTable, stream("hr", "source: "+fmt.Sprintf(source, server.Listener.Addr()), people("")))
			report, err := json.Marshal(s.run("hr"))
			s.must(err)
			seen := []string{string(report)}
			for fact := range answers {
				fault.Store(fact)
				seen = append(seen, s.refuses("hr", couplet.RunOptions{}, fact).Error())
			}
			s.expect(`SELECT count(*) FROM person`, "500")
			stored := strings.Join(s.Rows(`SELECT schema_to_xml('couplet', true, false, '')::text`), "")
			s.mentions(stored, server.URL+"/hr.csv", "cut short", "HTML page")
			for _, text := range append(seen, stored) {
				if strings.Contains(text, secret) {
					t.Errorf("a secret is in: %s", text)
				}
			}
		})
	}
}
