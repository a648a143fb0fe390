<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="2.0" modelName="relay" guid="{relay}" description="Its output is its input">
  <CoSimulation modelIdentifier="relay" canHandleVariableCommunicationStepSize="true" canGetAndSetFMUstate="true"/>
  <ModelVariables>
    <ScalarVariable name="u" valueReference="0" causality="input"><Real start="0"/></ScalarVariable>
    <ScalarVariable name="y" valueReference="1" causality="output"><Real/></ScalarVariable>
  </ModelVariables>
  <ModelStructure>
    <Outputs>
      <Unknown index="2" dependencies="1"/>
    </Outputs>
  </ModelStructure>
</fmiModelDescription>
