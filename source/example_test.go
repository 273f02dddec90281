package source_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
)

// This reads a data set as Couplet does, but decodes every record and takes the record sets in turn.
func ExampleDataSet() {
	ctx := context.Background()
	set := file.New("people.csv", strings.NewReader("id,name\n1,Ada\n2,\n"), file.Options{})
	defer set.Close()

	layout, err := set.Discover(ctx)
	if err != nil {
		log.Panic(err)
	}
	parts, err := set.Extract(ctx, source.Request{})
	if err != nil {
		log.Panic(err)
	}
	cells := make([]source.Cell, len(layout.Columns))
	for _, part := range parts {
		for {
			records, err := part.Read()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				log.Panic(err)
			}
			for _, record := range records {
				if err := part.Decode(record, cells); err != nil {
					log.Panic(err)
				}
				fmt.Printf("line %d: name %q, NULL %t\n", record.Line, cells[1].Text, cells[1].Kind == source.Null)
			}
		}
	}
	// Output:
	// line 2: name "Ada", NULL false
	// line 3: name "", NULL true
}
