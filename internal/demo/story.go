package demo

// scene is one step of the story: a delivery or a local edit, if any, and then some commands.
type scene struct {
	title string
	// delivery names the example's file that arrives as people.csv.
	delivery    string
	edit        string
	commands    []command
	explanation string
}

// command is a command line without the program's name, and the status with which it must end.
type command struct {
	line   string
	status int
}

var story = []scene{
	{
		title:       "Monday: the first delivery",
		delivery:    "monday.csv",
		commands:    []command{{line: "run"}},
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
		commands:    []command{{line: "run"}},
		explanation: "Bob moved to Engineering and is still Bob: only the edited cell was left alone.",
	},
	{
		title:       "Wednesday: a delivery with a date that does not exist",
		delivery:    "wednesday.csv",
		commands:    []command{{line: "run", status: 1}},
		explanation: "Nothing changed, not even E1's department: a delivery is applied whole or not at all.",
	},
	{
		title:       "Thursday: every salary is divided by 12, and two people are missing",
		delivery:    "thursday.csv",
		commands:    []command{{line: "run"}},
		explanation: "The file was well formed and passed the guards, so nobody noticed.",
	},
	{
		title:       "Friday: Bob gets a raise, and Amara asks about her salary",
		edit:        "UPDATE person SET salary = 50000 WHERE emp_no = 'E2';",
		commands:    []command{{line: "history hr.people --handle E1 --column salary"}, {line: "runs"}, {line: "changes 4 --column salary"}},
		explanation: "The journal shows which run did it, and what else that run changed.",
	},
	{
		title:       "Friday afternoon: undoing Thursday's run",
		commands:    []command{{line: "undo 4 --dry-run"}, {line: "undo 4"}, {line: "run", status: 1}},
		explanation: "Inês and Tariq are back with their ids, Bob keeps his raise, and the same file is refused.",
	},
	{
		title:       "Friday evening: a corrected delivery",
		delivery:    "corrected.csv",
		commands:    []command{{line: "run"}},
		explanation: "It merged as if Thursday's had never come: only Amara's department changed.",
	},
}
