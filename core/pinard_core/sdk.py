"""All that an outside plugin imports. These names keep working in every release that has the same `API`."""

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.schema import Config, Vigne
from pinard_core.config.section import Section as Options
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError, PinardError, Refused, Unavailable, UsageError
from pinard_core.model.forge import (
    Author,
    Checks,
    FileChange,
    MergeResult,
    Pipeline,
    Proposal,
    RecentComment,
    RecentComments,
    Snapshot,
)
from pinard_core.model.issues import Comment, Issue, IssueHistory, Stage
from pinard_core.model.notifications import Alert
from pinard_core.plugins.forges.common.verdict import Signal, verdict
from pinard_core.plugins.outside.manifest import Plugin
from pinard_core.plugins.protocols.notifier import Busy, Notifier
from pinard_core.plugins.protocols.runtime import Runtime
from pinard_core.plugins.protocols.scm import Scm, ScmContext
from pinard_core.plugins.protocols.terminal import Terminal
from pinard_core.plugins.protocols.tracker import Tracker
from pinard_core.plugins.protocols.workspace import Workspace, WorkspaceContext

__all__ = [
    "AgentProfile",
    "Alert",
    "Author",
    "Busy",
    "Checks",
    "Comment",
    "Config",
    "ConfigError",
    "FileChange",
    "Issue",
    "IssueHistory",
    "MergeResult",
    "Notifier",
    "Options",
    "PinardError",
    "Pipeline",
    "Plugin",
    "Proposal",
    "RecentComment",
    "RecentComments",
    "Refused",
    "Runtime",
    "Scm",
    "ScmContext",
    "Signal",
    "Snapshot",
    "Stage",
    "Terminal",
    "Tracker",
    "Unavailable",
    "UsageError",
    "Vigne",
    "Vignoble",
    "Workspace",
    "WorkspaceContext",
    "verdict",
]
