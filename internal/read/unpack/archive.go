package unpack

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// maxListed is the number of names that a message gives.
const maxListed = 20

// Archive is a zip or tar archive.
type Archive struct {
	kind string
	size int64
	// members leaves out directories, and what macOS adds of its own accord.
	members []member
}

type member struct {
	name string
	open func() (io.ReadCloser, error)
}

func cleanName(name string) string {
	return path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))[1:]
}

func (a *Archive) add(name string, open func() (io.ReadCloser, error)) {
	name = cleanName(name)
	if base := path.Base(name); !strings.HasPrefix(name, "__MACOSX/") && base != ".DS_Store" && !strings.HasPrefix(base, "._") {
		a.members = append(a.members, member{name, open})
	}
}

// Size is the number of bytes in the archive itself.
func (a *Archive) Size() int64 { return a.size }

// Names lists the files in the archive's order.
func (a *Archive) Names() []string {
	names := make([]string, len(a.members))
	for i, m := range a.members {
		names[i] = m.name
	}
	return names
}

// Choose returns the name of the file that the setting `member` selects or, if that is empty, of the only file.
// The setting may differ in letter case and leave out the directory, as long as one file fits.
func (a *Archive) Choose(setting string) (string, error) {
	names := a.Names()
	switch {
	case len(names) == 0:
		return "", fmt.Errorf("the %s archive holds no file; get it again", a.kind)
	case setting == "" && len(names) == 1:
		return names[0], nil
	case setting == "":
		return "", fmt.Errorf("the %s archive holds %d files; set `member` to one of %s", a.kind, len(names), formatNames(names))
	}
	wanted := cleanName(setting)
	for _, fits := range []func(string) bool{
		func(name string) bool { return name == wanted },
		func(name string) bool { return strings.EqualFold(name, wanted) },
		func(name string) bool { return strings.EqualFold(path.Base(name), wanted) },
	} {
		switch found := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !fits(name) }); {
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1 && found[0] == found[1]:
			return "", fmt.Errorf("the %s archive holds %.200q twice; deliver it with one copy", a.kind, found[0])
		case len(found) > 1:
			return "", fmt.Errorf("several files in the %s archive are named %q; set `member` to one of %s", a.kind, setting, formatNames(found))
		}
	}
	return "", fmt.Errorf("the %s archive has no file %q; set `member` to one of %s", a.kind, setting, formatNames(names))
}

func formatNames(names []string) string {
	if len(names) > maxListed {
		return fmt.Sprintf("%.200q and %d more", names[:maxListed], len(names)-maxListed)
	}
	return fmt.Sprintf("%.200q", names)
}

// Has tells whether there is a file of that name, in any letter case.
func (a *Archive) Has(name string) bool { return a.find(name) >= 0 }

func (a *Archive) find(name string) int {
	if i := slices.IndexFunc(a.members, func(m member) bool { return m.name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(a.members, func(m member) bool { return strings.EqualFold(m.name, name) })
}

// Open reads a file. Several may be open at once. A checksum is verified when the file is read to the end.
func (a *Archive) Open(name string) (io.ReadCloser, error) {
	i := a.find(name)
	if i < 0 {
		return nil, damaged(a.kind, fmt.Errorf("%.80q is missing", name))
	}
	return a.members[i].open()
}
