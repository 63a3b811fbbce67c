"""Loading, checking and editing the files that people write. `config` has what they may say."""
