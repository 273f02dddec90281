package load

import (
	"errors"
	"fmt"
	"testing"

	"github.com/couplet-db/couplet/failure"
)

func TestOnlyFaultsOfTheDeliveryAreDataErrors(t *testing.T) {
	t.Parallel()
	f := newFixture(t).upsert("op = 'D'", "k").types("k", "integer", "day", "date")
	f.load("k,day,op\n1,,U\n", 1, 0)
	f.opts.Whole = true
	expect := func(text, want string) {
		t.Helper()
		err, got := f.try(text), "no DataError"
		if fault, ok := errors.AsType[*failure.DataError](err); ok {
			got = fmt.Sprintf("%s %s %v %q", fault.Code, fault.Source, fault.Lines, fault.Column)
		}
		if err == nil || got != want {
			t.Errorf("%q gave %s, want %s: %v", text, got, want, err)
		}
	}
	expect("k,day,op\n", `empty_delivery f.csv [] ""`)
	expect("day,op\n,U\n", `bad_header f.csv [] "k"`)
	expect("k,day\n1,\n", `bad_header f.csv [] ""`)
	expect("k,day,op\nx,,U\n1,,U\ny,,U\n", `bad_rows f.csv [2 4] "k"`)
	expect("k,day,op\nx,,U\n1,x,U\n", `bad_rows f.csv [2 3] ""`)
	expect("k,day,op\n1,,U\n1,,V\n", `duplicate_key f.csv [3] ""`)
	expect("k,day,op\n1,01/13/2024,U\n2,13/01/2024,U\n", `unreadable f.csv [2 3] "day"`)

	f.upsert("opp = 'D'", "k")
	expect("k,day,op\n1,,U\n", "no DataError")
	f.upsert("", "k").types("dya", "date")
	expect("k,day,op\n1,,U\n", "no DataError")
}
