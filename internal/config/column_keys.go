package config

// Column holds the settings for one column of the stream table.
type Column struct {
	Type   string
	Format string
	// From is the source's exact name for the column, or empty.
	From string
	// Years is the range of two-digit years, Currency that of the numbers, and NUL is "remove"; each may be empty.
	Years, Currency, NUL string
	// Optional makes the column NULL in a delivery that lacks it.
	Optional bool
	// Decimal and Thousands are the marks in a number; empty for a point, and for none.
	Decimal, Thousands string
	// Position counts from 1 in the order of the file; it names the cells of a source with no header.
	Position int
	Line     int
}

var columnKeys = object("a column of a stream",
	optional("type", "A PostgreSQL type. Default: the source's, else that of the column it is copied to, else text.",
		columnType, func(c *Column) *string { return &c.Type }),
	optional("format", "The format of a date or time, such as DD/MM/YYYY, or excel for a count of days.",
		nonEmpty("a format"), func(c *Column) *string { return &c.Format }),
	optional("decimal", "The decimal mark. Default: a point, unless that is the thousands mark.",
		oneOf(".", ","), func(c *Column) *string { return &c.Decimal }),
	optional("thousands", "The mark between groups of digits. Default: none.",
		oneOf(",", ".", " ", "'"), func(c *Column) *string { return &c.Thousands }),
	optional("years", "The years that YY stands for, such as 1930-2029. Default: 1970-2039.",
		nonEmpty("a range of years"), func(c *Column) *string { return &c.Years }),
	optional("currency", "The symbol or code that amounts may have, or any. Default: the first that is delivered.",
		nonEmpty("a currency"), func(c *Column) *string { return &c.Currency }),
	optional("from", "The source's exact name for the column. Default: the one that matches this column's name.",
		columnName, func(c *Column) *string { return &c.From }),
	optional("optional", "Whether a delivery may lack the column, which is then NULL.",
		boolean, func(c *Column) *bool { return &c.Optional }),
	optional("nul", "With remove, values lose their NUL characters. Default: such a value is bad.",
		oneOf("remove"), func(c *Column) *string { return &c.NUL }),
)

var columnType = nonEmpty("a PostgreSQL type")

var streamColumn = forms[Column]{
	want:    "a type, or a map such as {type: date, format: DD/MM/YYYY}",
	null:    ignored[Column](nullSchema),
	scalar:  at(columnType, func(c *Column) *string { return &c.Type }),
	mapping: columnKeys.then(refuseEqualMarks),
}.reader()

func refuseEqualMarks(d *decoder, n node, c *Column) {
	if c.Thousands != "" && c.Thousands == c.Decimal {
		d.refuse(n, "decimal and thousands are both %q; they must differ", c.Decimal)
	}
}

var streamColumns = reader[map[string]Column]{readStreamColumns, entriesOf("", streamColumn).schema}

func readStreamColumns(d *decoder, n node, into *map[string]Column) {
	*into = map[string]Column{}
	entriesOf("a map from column names to their settings", streamColumn.then(func(_ *decoder, n node, c *Column) {
		c.Position, c.Line = len(*into)+1, n.line
		(*into)[n.key] = *c
	})).read(d, n, new([]Column))
}
