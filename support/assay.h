#pragma once

// All that another project needs to write a fixture, installed as <assay.h>. This file's includes,
// and theirs, are the installed headers. docs/install.md shows the use.

#include "support/comm/communicator.h"
#include "support/core/errors.h"
#include "support/harness/fixture.h"
#include "support/harness/suite.h"
