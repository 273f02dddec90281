package demo

// scene is one step of the story: a delivery or a local edit.
type scene struct {
	title string
	// delivery names the example's file that arrives as people.csv, and status is how its run must end.
	delivery    string
	status      int
	edit        string
	explanation string
}

var story = []scene{
	{
		title:       "Monday: the first delivery",
		delivery:    "monday.csv",
		explanation: "Columns are matched by name. The table gained no column, trigger or index.",
	},
	{
		title:       "Monday afternoon: a local edit",
		edit:        "UPDATE person SET name = 'Bob Lindqvist' WHERE emp_no = 'E2';",
		explanation: "That was ordinary SQL: the application need not know of Couplet.",
	},
	{
		title:       "Tuesday: E2 has a new name and department, E3 has left, E5 has joined",
		delivery:    "tuesday.csv",
		explanation: "Bob moved to Engineering and is still Bob: only the edited cell was left alone.",
	},
	{
		title:       "Wednesday: a delivery with a date that does not exist",
		delivery:    "wednesday.csv",
		status:      1,
		explanation: "Nothing changed, not even E1's department: a delivery is applied whole or not at all.",
	},
}
