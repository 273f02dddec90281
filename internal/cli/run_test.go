package cli

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func TestRunPrintsASummary(t *testing.T) {
	s := newSite(t)
	s.couplet(0, "run").prints("hr: done in ", "people.csv: 3 rows read, 3 added, 0 removed", "people → person: 3 inserted, 0 updated")
	s.db.Exec("UPDATE person SET name = 'mine' WHERE id = 1")
	s.write("people.csv", "id,name\n1,Ada L\n2,Bobby\n")
	s.couplet(0, "run", "hr").prints("0 inserted, 1 updated, 1 deleted, 0 held, 1 not applied because of an override")
	equal(t, "1|mine 2|Bobby", s.people())
}

func TestBadDeliveryIsOneAndRecorded(t *testing.T) {
	s := newSite(t)
	s.couplet(0, "run")
	s.write("people.csv", "id,name\n1,Ada L\nx\x1b[2J,Bob\n")
	out := s.couplet(1, "run")
	out.complains("hr: people.csv line 3", `\x1b[2J`, "\nnothing was changed\n")
	equal(t, "", out.stdout)
	equal(t, "1|Ada 2|Bob 3|Cy", s.people())

	equal(t, []string{"hr run failed"}, s.couplet(1, "run", "--json").fields("stream", "command", "status"))
	equal(t, []string{"failed", "failed", "done"}, s.couplet(0, "runs", "--json").fields("status"))
	equal(t, []string{"3"}, s.couplet(0, "runs", "hr", "--limit", "1", "--json").fields("id"))
	s.couplet(0, "runs").prints("RUN  STREAM", "people.csv line 3")
	s.couplet(0, "status").prints("hr: last run failed at ", "people.csv line 3", "last success at ", "people → person: 3 rows")
}

func TestMissingDeliveryIsOne(t *testing.T) {
	s := newSite(t)
	s.couplet(1, "run", "--file", "absent.csv").complains("hr: ", "absent.csv", "nothing was changed")
}

func TestStandardInputAndAnotherFile(t *testing.T) {
	s := newSite(t)
	s.stdin = "id,name\n7,Gus\n"
	s.couplet(0, "run", "--file", "-")
	equal(t, "7|Gus", s.people())
	s.couplet(0, "run", "--file", s.write("other.csv", "id,name\n8,Hal\n"))
	equal(t, "8|Hal", s.people())
	s.stdin = ""
	s.couplet(1, "run", "--file", "-")
	equal(t, "8|Hal", s.people())
}

func TestFlagsReachTheRun(t *testing.T) {
	s := newSite(t)
	feed := func(rows int, name string) {
		content := "id,name\n"
		for id := range rows {
			content += fmt.Sprintf("%d,%s%[1]d\n", id, name)
		}
		s.write("people.csv", content)
	}
	s.configure(strings.Replace(hrStream, "[id]", "[id], max_update: 2", 1))
	feed(30, "a")
	s.couplet(0, "run", "--refresh-only")
	equal(t, "", s.people())
	s.couplet(0, "status").prints("behind")
	feed(3, "a")
	s.couplet(0, "run", "--couple-only", "--couple", "people").prints("30 inserted")
	s.couplet(2, "run", "--couple", "peeple").complains(`did you mean "people"?`)
	s.couplet(1, "plan").prints("a run would stop here", "max_delete", "… and 22 more to delete")
	s.couplet(1, "run").complains("--allow-deletes")
	s.couplet(0, "run", "--allow-deletes", "--full").prints("27 deleted")
	feed(3, "b")
	s.couplet(1, "run").complains("--force")
	s.couplet(0, "run", "--force").prints("3 updated")

	s.configure(strings.Replace(hrStream, "[id]", "[name]", 1))
	s.couplet(2, "run").complains("--rehandle")
	s.couplet(0, "run", "--rehandle").prints("0 inserted")
}

func TestOneStreamsFailureDoesNotStopTheNext(t *testing.T) {
	s := newSite(t)
	s.configure("  first:\n    source: {file: absent.csv}\n" + hrStream)
	s.couplet(2, "run", "hr", "frist").complains(`did you mean "first"?`)
	s.couplet(2, "run", "--file", "-").complains("exactly one stream")
	equal(t, "", s.people())
	out := s.couplet(1, "run", "--json")
	equal(t, []string{"first failed", "hr done"}, out.fields("stream", "status"))
	out.complains("first: ", "nothing was changed by this stream")
	equal(t, "1|Ada 2|Bob 3|Cy", s.people())
}

func TestVariables(t *testing.T) {
	s := newSite(t)
	s.configure(strings.Replace(hrStream, "[id]", `[id], where: "name = ${COUPLET_WHO}"`, 1))
	s.write("people.csv", "id,name\n1,Ada\n2,\"O'Hara, =\"\n3,Cy\n")
	s.couplet(2, "run").complains("hr: ", "line 6", "COUPLET_WHO is not set")
	for _, command := range []string{"runs", "status", "overrides"} {
		s.couplet(0, command)
	}
	t.Setenv("COUPLET_WHO", "Ada")
	s.couplet(0, "run")
	equal(t, "1|Ada", s.people())
	vars := s.write("vars.env", "COUPLET_WHO=Cy\n")
	s.couplet(0, "run", "--vars", vars)
	equal(t, "3|Cy", s.people())
	s.couplet(0, "run", "--vars", vars, "--var", "COUPLET_WHO=O'Hara, =")
	equal(t, "2|O'Hara, =", s.people())
}

func TestWrongUsageIsTwo(t *testing.T) {
	s := newSite(t)
	for _, args := range [][]string{
		{}, {"rnu"}, {"run", "--ful"}, {"run", ""}, {"run", "--file", ""}, {"run", "--file", "a", "--file", "b"},
		{"run", "--refresh-only", "--couple-only"}, {"run", "--refresh-only", "--couple", "people"}, {"plan", "--couple-only", "--file", "a"},
		{"run", "--var", "A"}, {"run", "--var", "A=1", "--var", "A=2"}, {"check", "hr"}, {"status", "hx"}, {"runs", "hx"}, {"runs", "--limit", "0"},
		{"overrides", "hx"}, {"overrides", "hr."}, {"overrides", ".people"}, {"overrides", "--scope", "x"},
		{"release", "hr", "--all"}, {"release", "hr.people"}, {"release", "hr.people", "--all", "--handle", "1"},
		{"release", "hr.people", "--all", "--column", ""}, {"rename", "hr"}, {"forget"},
	} {
		out := s.couplet(2, args...)
		if out.stderr == "" {
			t.Errorf("%q gives no reason", args)
		}
		equal(t, "", out.stdout)
		equal(t, []string{"failed"}, s.couplet(2, append(args, "--json")...).fields("status"))
	}
	s.couplet(2, "rnu").complains(`did you mean "run"?`, "see couplet --help")
	equal(t, "", s.people())
}

func TestEveryHelpHasAnExample(t *testing.T) {
	root := (&app{}).root()
	for _, command := range append(root.Commands(), root) {
		var out bytes.Buffer
		equal(t, 0, Main(t.Context(), append(strings.Fields(command.CommandPath())[1:], "--help"), nil, &out, &out))
		contains(t, out.String(), "Examples:\n  "+command.CommandPath())
	}
}

func TestPasswordIsInNoOutput(t *testing.T) {
	s := newSite(t)
	s.write("couplet.yaml", "streams:\n"+hrStream)
	separator := "?"
	if strings.Contains(s.db.URL, "?") {
		separator = "&"
	}
	nowhere := t.TempDir()
	for _, database := range []string{
		s.db.URL + separator + "password=hunter2",
		s.db.URLFor("nobody") + separator + "password=hunter2",
		s.db.URL + separator + "password=hunter2&sslmode=bogus",
		"postgres://app:hunter2@/app?host=" + nowhere,
		"postgres://app:hunter2%zz@/app?host=" + nowhere,
		"postgres://app:hunter2/x@/app?host=" + nowhere,
		"host=" + nowhere + " password = hunter2 port=x",
		"host=" + nowhere + " password='hunter2",
		"host=" + nowhere + " password=two hunter2",
	} {
		for _, command := range []string{"run", "run --json", "plan", "check", "status", "runs --json", "overrides"} {
			var out bytes.Buffer
			Main(t.Context(), s.arguments(append(strings.Fields(command), "--var", "DATABASE_URL="+database)...), nil, &out, &out)
			if out.Len() == 0 || strings.Contains(out.String(), "hunter2") {
				t.Errorf("%s with %s prints %q", command, database, &out)
				break
			}
		}
	}
	if out := s.couplet(2, "run", "--var", "postgres://app:hunter2@db/app?x=y"); strings.Contains(out.stderr, "hunter2") {
		t.Error(out.stderr)
	}
}

func TestSummaryPointsAtRejects(t *testing.T) {
	s := newSite(t)
	s.configure(hrStream + "    max_rejects: 1\n")
	s.write("people.csv", "id,name\n1,Ada\nx,Bob\n")
	s.couplet(0, "plan").prints("1 bad row would be set aside")
	s.couplet(0, "run").prints("1 bad row set aside; see couplet rejects hr")
	s.couplet(0, "rejects", "hr").prints("x,Bob", "1 rejected row")
}
