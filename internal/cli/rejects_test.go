package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const rejectsHeader = "\uFEFFsource,line,column,reason,record\n"

// rejectsFile returns the content of a file of --rejects, without the directory of the sources.
func (s *site) rejectsFile(path string) string {
	s.t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		s.t.Fatal(err)
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		s.t.Errorf("the mode is %v", info.Mode())
	}
	return strings.ReplaceAll(string(content), s.dir+"/", "")
}

func (s *site) wantRejects(path, want string) {
	s.t.Helper()
	if got := s.rejectsFile(path); got != rejectsHeader+want {
		s.t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestRejectsFile(t *testing.T) {
	s := newSite(t)
	s.db.Exec("ALTER TABLE person ADD CONSTRAINT named CHECK (name <> 'x')")
	path := filepath.Join(s.dir, "bad.csv")
	const (
		formula   = `people.csv,3,id,"'""=1+1"" is not a number","'=1+1,Bob"` + "\n"
		duplicate = `people.csv,5,,"duplicate handle: 2 rows have id = ""1""; see also line 2","1,Al"` + "\n"
		check     = `new row for relation ""person"" violates check constraint ""named""","3,x"` + "\n"
	)
	s.write("people.csv", "id,name\n1,Ada\n=1+1,Bob\n3,x\n1,Al\n")
	s.couplet(1, "run").complains("has 3 bad rows", "add --rejects FILE")
	for _, command := range []string{"plan", "run"} {
		s.couplet(1, command, "--rejects", path).prints("3 bad rows written to")
		s.wantRejects(path, formula+`people.csv,4,name,"person refuses ""x"" in ""name"" of the row with id = ""3"": `+check+duplicate)
	}
	if got := s.couplet(1, "run", "--json").fields("status", "bad_rows"); got[0] != "failed 3" {
		t.Errorf("got %q", got)
	}

	s.configure(hrStream + "    max_rejects: 2\n")
	s.write("people.csv", "id,name\n1,Ada\n=1+1,Bob\n3,x\n")
	for _, command := range []string{"plan", "run", "run"} {
		s.couplet(0, command, "--rejects", path)
		s.wantRejects(path, formula+`people.csv,4,name,"person refuses it: `+check)
	}
	s.couplet(0, "rejects", "--csv").prints(rejectsHeader + formula)
	s.couplet(2, "rejects", "--csv", "--json")

	s.write("people.csv", "id,name\n1,Ada\n")
	s.couplet(0, "run", "--rejects", path)
	s.wantRejects(path, "")
}

func TestRejectsFileHasEveryStreamAndFileOnce(t *testing.T) {
	s := newSite(t)
	if err := os.Mkdir(filepath.Join(s.dir, "in"), 0o700); err != nil {
		t.Fatal(err)
	}
	s.configure(hrStream + "  log:\n    source: {directory: in, failed: failed, settle: 0s}\n    load: append\n    max_rejects: 1\n    columns: {n: {type: int}}\n")
	s.write("people.csv", "id,name\n1,Ada\nw,Bob\n")
	s.write("in/1.csv", "n,m\n1,1\na,1\n")
	s.write("in/2.csv", "n,m\n1,1\nb,1\nc,1\n")
	s.write("in/3.csv", "n,m\n1,1\nd,1\n")
	path := filepath.Join(s.dir, "bad.csv")
	s.couplet(1, "run", "--rejects", path)
	var want string
	for _, row := range []string{"people.csv,3,id w,Bob", "1.csv,3,n a,1", "2.csv,3,n b,1", "2.csv,4,n c,1", "3.csv,3,n d,1"} {
		place, record, _ := strings.Cut(row, " ")
		want += place + `,"""` + record[:1] + `"" is not a number","` + record + "\"\n"
	}
	s.wantRejects(path, want)
	s.couplet(2, "run", "--rejects", filepath.Join(s.dir, "in", "bad.csv")).complains("name another file")
}

func TestRejectsFileReplacesNoInput(t *testing.T) {
	s := newSite(t)
	other := s.write("other.csv", "id,name\n1,Ada\n")
	for _, name := range []string{"people.csv", "couplet.yaml", "other.csv"} {
		s.couplet(2, "run", "--file", other, "--rejects", filepath.Join(s.dir, name)).complains("name another file")
	}
	s.couplet(2, "run", "--rejects", filepath.Join(s.dir, "nowhere", "bad.csv")).complains("cannot be written")
	s.couplet(0, "run").prints("3 inserted")
}

func TestRejectsFileMasksSecrets(t *testing.T) {
	s := newSite(t)
	s.write("people.csv", "id,name\n1,Ada\nopen-sesame,Bob\n1,open-sesame\n")
	s.configure(hrStream + "    version: ${API_TOKEN}\n")
	path := filepath.Join(s.dir, "bad.csv")
	s.couplet(1, "run", "--var", "API_TOKEN=open-sesame", "--rejects", path)
	if got := s.rejectsFile(path); strings.Contains(got, "sesame") || strings.Count(got, "${API_TOKEN}") != 3 {
		t.Errorf("got %s", got)
	}
}
