<mujoco>
  <option timestep="0.002"/>
  <worldbody>
    <body>
      <joint name="shoulder" axis="0 1 0" damping="0.1"/>
      <geom type="sphere" size="0.05" pos="0 0 -0.5" mass="2"/>
    </body>
  </worldbody>
  <actuator>
    <motor joint="shoulder"/>
  </actuator>
</mujoco>
