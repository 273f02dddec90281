package scheduler

// payload is what is posted for a notice, in the configuration's webhook_format.
func payload(n Notice, format string) any {
	if format == "teams" {
		return teamsMessage(n)
	}
	if n.URL != "" { // A chat service shows only the text.
		n.Text += ": " + n.URL
	}
	return n
}

// teamsMessage is an Adaptive Card, in the form that the Workflows trigger "When a Teams webhook request is received" takes:
// https://learn.microsoft.com/en-us/connectors/teams/#microsoft-teams-webhook
func teamsMessage(n Notice) any {
	type object = map[string]any
	text := n.Text
	if n.URL != "" {
		text += ": [" + n.URL + "](" + n.URL + ")"
	}
	return object{"type": "message", "attachments": []object{{
		"contentType": "application/vnd.microsoft.card.adaptive",
		"contentUrl":  nil,
		"content": object{
			"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2",
			"body": []object{{"type": "TextBlock", "text": text, "wrap": true}},
		},
	}}}
}
