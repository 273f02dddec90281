// Command manual writes the manual pages and the shell completions into a directory, for the packages.
package main

import (
	"compress/gzip"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/couplet-db/couplet/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual DIRECTORY")
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	man, completions := filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")
	err := errors.Join(os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755),
		root.GenBashCompletionFileV2(filepath.Join(completions, "couplet.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "couplet.zsh")),
		root.GenFishCompletionFile(filepath.Join(completions, "couplet.fish"), true))
	for _, command := range append(root.Commands(), root) {
		err = errors.Join(err, writePage(command, man))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func writePage(command *cobra.Command, dir string) error {
	file, err := os.Create(filepath.Join(dir, strings.ReplaceAll(command.CommandPath(), " ", "-")+".1.gz"))
	if err != nil {
		return err
	}
	packed := gzip.NewWriter(file)
	return errors.Join(doc.GenMan(command, &doc.GenManHeader{Source: "Couplet", Manual: "Couplet manual"}, packed), packed.Close(), file.Close())
}
