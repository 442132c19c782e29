package portal

import "net/http"

const apiRoot = "/api/v1"

// routes is the one list from which the API is served, guarded and described.
func routes() []route {
	const get, post, put, remove = http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete
	return []route{
		on(get, "/openapi.json", person, "This description", (*call).description),
		on(get, "/session", person, "Who is signed in", (*call).showSession),
		on(remove, "/session", person, "Sign out", (*call).signOut),

		on(get, "/assistants", person, "The assistants of the repositories that one may read", (*call).listAssistants),
		on(
			post, "/assistants", person, "Make an assistant from the address of a repository that one administers",
			(*call).makeAssistant,
		),
		on(get, "/assistants/{id}", reader, "One assistant, whose id is its repository's", (*call).showAssistant),
		on(
			put, "/assistants/{id}", admin,
			"Save a profile. It needs the right to every repository that it is deployed to", (*call).saveAssistant,
		),
		on(remove, "/assistants/{id}", admin, "Delete an assistant that is deployed nowhere", (*call).deleteAssistant),
		on(post, "/assistants/{id}/wizard", admin, "Have the model change a draft; nothing is saved", (*call).wizard),
		on(
			post, "/assistants/{id}/chat", reader,
			"Ask. The reply is a stream of step events, and then an answer or an error", (*call).chat,
		),
		on(
			get, "/assistants/{id}/deployments", reader, "Where it works, and where one could deploy it",
			(*call).listDeployments,
		),
		on(
			put, "/assistants/{id}/deployments/{target}", admin, "Deploy it to a repository that one administers too",
			(*call).deploy,
		),

		on(
			get, "/repositories", person, "The repositories that Assay knows and one has been given access to",
			(*call).listRepositories,
		),
		on(get, "/repositories/{id}", reader, "One repository, with the state of its index", (*call).showRepository),
		on(remove, "/repositories/{id}/deployment", admin, "Take its assistant away", (*call).undeploy),
		on(post, "/repositories/{id}/issues", reader, "File an issue under one's own name", (*call).fileIssue),
		on(
			get, "/repositories/{id}/files?prefix", reader, "The indexed files and folders under a folder",
			(*call).listFiles,
		),
		on(get, "/repositories/{id}/search?q", reader, "Search the index", (*call).search),
		on(post, "/repositories/{id}/reindex", admin, "Read the repository and its issues again", (*call).reindex),
		on(get, "/repositories/{id}/knowledge", reader, "Exclusions, notes and rules", (*call).showKnowledge),
		on(
			put, "/repositories/{id}/exclusions", admin, "Set the patterns of the files to leave out",
			(*call).saveExclusions,
		),
		on(post, "/repositories/{id}/notes", admin, "Add a note, or a page by its address", (*call).addNote),
		on(remove, "/repositories/{id}/notes/{note}", admin, "Remove a note or a page", (*call).removeNote),
		on(post, "/repositories/{id}/rules", admin, "Add a rule", (*call).saveRule),
		on(
			put, "/repositories/{id}/rules/{rule}", admin, "Reword a rule, which gives it a new number",
			(*call).saveRule,
		),
		on(remove, "/repositories/{id}/rules/{rule}", admin, "Remove a rule", (*call).removeRule),
		on(
			get, "/repositories/{id}/runs", reader, "The latest runs, and what became of the findings",
			(*call).listRuns,
		),
		on(get, "/runs/{run}", reader, "One run", (*call).showRun),

		on(get, "/widget/{id}", visitor, "What the widget shows before the first question", (*call).showWidget),
		on(
			post, "/widget/{id}/chat", visitor, "Ask as a visitor of an allowed site; the reply is as for the chat",
			(*call).widgetChat,
		),
	}
}
