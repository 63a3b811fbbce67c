"""All that Pinard asks of Linear. Linear prices a query by the sizes of its pages, so each is stated."""

_PAGE = "pageInfo { hasNextPage endCursor }"
_STATE = "id name type position"
# A comment need not move `updatedAt`. The newest is at one end of the list, whichever way that runs.
_ISSUE = f"""
    id number identifier title description url updatedAt archivedAt trashed
    creator {{ email }}
    state {{ {_STATE} }}
    labels(first: 50) {{ nodes {{ id name }} }}
    firstComment: comments(first: 1) {{ nodes {{ id }} }}
    lastComment: comments(last: 1) {{ nodes {{ id }} }}
"""

WORKSPACE = """query Workspace($team: String!) {
    viewer { id displayName email url organization { urlKey } }
    teams(first: 1, filter: {key: {eq: $team}}) { nodes { id } }
}"""

ASSIGNED = f"""query Assigned($team: ID!, $user: ID!, $closed: [String!]!, $after: String) {{
    page: issues(
        first: 25
        after: $after
        filter: {{
            team: {{id: {{eq: $team}}}}
            assignee: {{id: {{eq: $user}}}}
            state: {{type: {{nin: $closed}}}}
        }}
    ) {{ nodes {{ {_ISSUE} }} {_PAGE} }}
}}"""

ISSUE = f"""query Issue($team: ID!, $number: Float!) {{
    page: issues(
        first: 1, includeArchived: true, filter: {{team: {{id: {{eq: $team}}}}, number: {{eq: $number}}}}
    ) {{ nodes {{ {_ISSUE} }} }}
}}"""

CHANGES = f"""query Changes($issue: String!, $after: String) {{
    within: issue(id: $issue) {{
        page: history(first: 50, after: $after) {{
            nodes {{
                createdAt updatedAt toAssigneeId toTitle updatedDescription
                actor {{ email }}
                descriptionUpdatedBy {{ email }}
            }}
            {_PAGE}
        }}
    }}
}}"""

COMMENTS = f"""query Comments($issue: String!, $after: String) {{
    within: issue(id: $issue) {{
        page: comments(first: 100, after: $after) {{
            nodes {{ id body createdAt user {{ email }} externalUser {{ id }} }}
            {_PAGE}
        }}
    }}
}}"""

STATES = f"""query States($team: ID!, $after: String) {{
    page: workflowStates(first: 100, after: $after, filter: {{team: {{id: {{eq: $team}}}}}}) {{
        nodes {{ {_STATE} }} {_PAGE}
    }}
}}"""

LABELS = f"""query Labels($name: String!, $after: String) {{
    page: issueLabels(first: 100, after: $after, filter: {{name: {{eqIgnoreCase: $name}}}}) {{
        nodes {{ id name team {{ id }} }} {_PAGE}
    }}
}}"""

USERS = """query Users($name: String!) {
    page: users(
        first: 1, filter: {or: [{email: {eqIgnoreCase: $name}}, {displayName: {eqIgnoreCase: $name}}]}
    ) { nodes { id } }
}"""

CREATE_COMMENT = """mutation CreateComment($input: CommentCreateInput!) {
    done: commentCreate(input: $input) { success }
}"""

CREATE_LABEL = """mutation CreateLabel($input: IssueLabelCreateInput!) {
    done: issueLabelCreate(input: $input) { success made: issueLabel { id } }
}"""

CREATE_ISSUE = f"""mutation CreateIssue($input: IssueCreateInput!) {{
    done: issueCreate(input: $input) {{ success made: issue {{ {_ISSUE} }} }}
}}"""

UPDATE_ISSUE = """mutation UpdateIssue($issue: String!, $input: IssueUpdateInput!) {
    done: issueUpdate(id: $issue, input: $input) { success }
}"""
