package acceptance_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
)

const (
	contactTable  = `CREATE TABLE contact (id int PRIMARY KEY, name text CHECK (name <> 'refused'))`
	contactCouple = `name: contacts, target: contact, handle: [id]`
	contactRows   = `SELECT id, name FROM contact ORDER BY id`
)

// crm is the upstream of a connector. Its cursor counts the extractions, and its clock is three hours behind.
type crm struct {
	all, changes []string
	cursorErr    error
	// asked has "full", or the cursor given, for each extraction.
	asked    []string
	since    source.Since
	settings source.Settings
	open     int
}

const crmOffset = -3 * time.Hour

type crmData struct {
	source.DataSet
	*crm
}

func withCRM(t *testing.T, more string) (*site, *crm) {
	s := setup(t, contactTable, stream("crm",
		"source: {"+joined(`connector: crm, settings: {region: "${REGION}"}`, more)+"}, load: upsert, key: [id]", contactCouple))
	up := &crm{all: []string{"1,Ann", "2,Bob"}}
	s.options.Vars = map[string]string{"REGION": "north"}
	s.options.Connectors = map[string]source.Connector{"crm": func(_ context.Context, settings source.Settings) (source.DataSet, error) {
		up.settings = settings
		up.open++
		return crmData{contactFile(nil), up}, nil
	}}
	return s, up
}

func contactFile(rows []string) source.DataSet {
	return file.New("crm", strings.NewReader("id,name\n"+strings.Join(rows, "\n")), file.Options{})
}

func (d crmData) Extract(ctx context.Context, request source.Request) ([]source.RecordSet, error) {
	d.asked = append(d.asked, "full")
	return contactFile(d.all).Extract(ctx, request)
}

func (d crmData) ExtractChanges(ctx context.Context, request source.Request, since source.Since) ([]source.RecordSet, error) {
	d.asked, d.since = append(d.asked, since.Cursor), since
	return contactFile(d.changes).Extract(ctx, request)
}

func (d crmData) Cursor() (string, error) { return strconv.Itoa(len(d.asked)), d.cursorErr }

func (crmData) ClockOffset(context.Context) (time.Duration, error) { return crmOffset, nil }

func (d crmData) Close() error {
	d.open--
	return d.DataSet.Close()
}

func TestAConnectorsCursorCommitsWithItsData(t *testing.T) {
	s, up := withCRM(t, "")
	before := time.Now().Add(crmOffset).Truncate(time.Microsecond)
	s.run("crm")
	after := time.Now().Add(crmOffset)
	s.equal("settings", up.settings, source.Settings{Values: map[string]string{"region": "north"}, Dir: s.Dir})

	up.changes = []string{"2,refused"}
	s.fails("crm", "contact_name_check")
	up.changes, up.cursorErr = []string{"2,Rob"}, errors.New("no cursor today")
	s.fails("crm", "no cursor today")
	up.cursorErr = nil
	s.plan("crm")
	s.run("crm")
	if got := up.since.Time; got.Before(before) || got.After(after) {
		t.Errorf("Since.Time is %v; want one from %v to %v", got, before, after)
	}
	up.all, up.changes = []string{"2,Rob"}, nil
	s.run("crm", couplet.RunOptions{CoupleOnly: true})
	s.run("crm")
	s.expect(contactRows, "1|Ann", "2|Rob")

	s.run("crm", couplet.RunOptions{Full: true})
	s.run("crm")
	s.expect(contactRows, "2|Rob")
	s.equal("extractions", up.asked, []string{"full", "1", "1", "1", "1", "5", "full", "7"})
	s.equal("data sets left open", up.open, 0)
}

func TestFullEveryFindsAConnectorsDeletes(t *testing.T) {
	for every, want := range map[string][]string{"24h": {"1|Ann", "2|Bob"}, "1ms": {"2|Bob"}} {
		t.Run(every, func(t *testing.T) {
			s, up := withCRM(t, "full_every: "+every)
			s.run("crm")
			up.all = up.all[1:]
			s.run("crm")
			s.expect(contactRows, want...)
			s.justRan = "" // A full run has work left.
		})
	}
}

func TestAConnectorMustBeRegistered(t *testing.T) {
	s := setup(t, contactTable, stream("crm", "source: {connector: absent}", contactCouple))
	s.misconfigured("crm", "absent")
}

func TestTheEmbeddingExample(t *testing.T) {
	t.Parallel()
	const dir = "../../examples/embed"
	db := pgtest.New(t)
	schema, err := os.ReadFile(dir + "/schema.sql")
	if err != nil {
		t.Fatal(err)
	}
	db.Exec(string(schema))
	goTool := func(arguments ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", arguments...)
		cmd.Dir = dir
		cmd.Env = append(cmd.Environ(), "GOWORK=auto", "DATABASE_URL="+db.URL)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("go %s: %v\n%s", arguments[0], err, out)
		}
		return string(out)
	}
	goTool("test", ".")
	got := fmt.Sprint(goTool("run", "."), db.Rows(`SELECT * FROM note ORDER BY id`))
	if want := "note: 2 inserted, 0 updated, 0 deleted\n[1|backups|Restore one every quarter. 2|vacuum|Ask before running it by day.]"; !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
