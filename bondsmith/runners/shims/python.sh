# A command that sets PYTHONPATH would otherwise lose the shims.
PATH=$onward PYTHONPATH=$BONDSMITH_SHIMS${PYTHONPATH:+:$PYTHONPATH} exec "${0##*/}" "$@"
