package model_test

// valueType is a type that the column v can have.
type valueType struct {
	// target is the column's type, and source its type in a stream table that the user made.
	target, source string
	// spellings holds what a feed can say. Some are stored alike, so a record can change while its value does not.
	spellings []spelling
}

// spelling is a cell of a feed, and the text of what the target stores for it.
type spelling struct{ feed, stored string }

var valueTypes = []valueType{
	{"numeric(4, 1)", "numeric", []spelling{{"1.25", "1.3"}, {"1.3", "1.3"}, {"1.24", "1.2"}, {"-0.04", "0.0"}, {"1e2", "100.0"}, {}}},
	{"date", "date", []spelling{{"2024-01-31", "2024-01-31"}, {"31 Jan 2024", "2024-01-31"}, {"20240229", "2024-02-29"}, {"infinity", "infinity"}, {}}},
	{"boolean", "boolean", []spelling{{"yes", "true"}, {"T", "true"}, {"0", "false"}, {}}},
	{"jsonb", "jsonb", []spelling{{`{"b":[],"a":1}`, `{"a": 1, "b": []}`}, {`{"a":1, "b":[]}`, `{"a": 1, "b": []}`}, {"null", "null"}, {`"p"`, `"p"`}, {}}},
	{"integer[]", "integer[]", []spelling{{"{1,2}", "{1,2}"}, {"{1, 2}", "{1,2}"}, {"{2,1}", "{2,1}"}, {"{NULL}", "{NULL}"}, {"{}", "{}"}, {}}},
	{"bigint", "bigint", []spelling{{"7", "7"}, {"+007", "7"}, {"9007199254740993", "9007199254740993"}, {"9007199254740992", "9007199254740992"}, {}}},
}

func (v valueType) stored(feed string) string {
	for _, s := range v.spellings {
		if s.feed == feed {
			return s.stored
		}
	}
	panic("no such spelling: " + feed)
}
